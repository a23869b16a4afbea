// SPDX-License-Identifier: GPL-2.0-or-later
// For each conflict of a run, the switch that would put its two sides in the other order.
#pragma once

#include "analysis/conflict.h"

#define NO_POINT UINT32_MAX

/** What it takes for the second side to run while the first side's thread is parked. */
enum reach {
	REACH_READY, // its thread is runnable
	REACH_TIMED, // a timeout or a timer has to expire
	REACH_UNSURE, // its thread is blocked, but another can run, and might wake it
	REACH_NONE, // nothing else can run, or there is no point to park at
};

struct reversal {
	struct conflict conflict; // between accesses or lock requests
	enum reach reach;
	uint32_t point; // the last switchable event of the call that is not after the first side
	struct sect_rule rule; // parks the thread at @point
};

/** A GArray of struct reversal, ordered by the first side. */
GArray *reversals_find(const struct run *run);

/**
 * For how long to park a thread so that another's timeout expires first. syzkaller's programs wait
 * 45 or 50 ms for a call before they start the next, and 100 ms more for the last before they exit.
 */
#define HOLD_PAST_TIMEOUT_MS 70
#define HOLD_PAST_EXIT_MS 400

/** Whether a thread of @run waits with a timeout, so that one thread's calls may be overtaken. */
bool run_has_timeouts(const struct run *run);

/** The instruction and its callers: the same for the same code in every run on one kernel. */
static inline uint64_t event_site(const struct run *run, const struct sect_event *event)
{
	return run->stacks[event->stack].hash * 31 + ((uint64_t)event->kind << 32 | event->pc);
}
