// SPDX-License-Identifier: GPL-2.0-or-later
// How the calls of a story hand over to each other, other than by a preemption.
#pragma once

#include "run/run.h"

/**
 * A new array of the sleeps, wake-ups, grace periods and queued callbacks that connect the events
 * in @story. Only the first @n_happened of @run's events are looked at.
 */
GPtrArray *handoffs_find(const struct run *run, size_t n_happened, const GPtrArray *story);
