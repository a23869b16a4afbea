// SPDX-License-Identifier: GPL-2.0-or-later
// A thread that is parked while its object is freed fails at whichever use of it comes next. The
// first use is the one that says where the object was got, so that is the schedule to keep.
#pragma once

#include "run/run.h"

/**
 * A new array of schedules (each a GArray of struct sect_rule) to try in place of @rules, the best
 * first: the preemption is moved up to the thread's earlier uses. Empty for any other failure.
 */
GPtrArray *first_use_schedules(const struct run *run, const GArray *rules);
