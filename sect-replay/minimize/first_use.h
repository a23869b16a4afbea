// SPDX-License-Identifier: GPL-2.0-or-later
// If a thread is parked while its object is freed, it crashes at its next use of the object,
// wherever it was parked. Of those schedules we keep the one that crashes at the first use, because
// that shows where the thread obtained the object.
#pragma once

#include "run/run.h"

/**
 * A new array of schedules (each a GArray of struct sect_rule) to try in place of @rules, the best
 * first: the preemption is moved up to the thread's earlier uses. Empty for any other failure.
 */
GPtrArray *first_use_schedules(const struct run *run, const GArray *rules);
