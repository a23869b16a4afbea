// SPDX-License-Identifier: GPL-2.0-or-later
// For each conflict of a run, the backtrack point: where to switch threads so that the conflict's
// second side goes first.
#pragma once

#include "analysis/conflict.h"
#include "analysis/internals.h"
#include "analysis/order.h"

#define NO_POINT UINT32_MAX

/** What it takes for the second side to run while the first side's thread is parked. */
enum reach {
	REACH_READY, // nothing: it is runnable, or a runnable thread will wake it
	REACH_TIMED, // a timeout or a timer has to expire
	REACH_ORDERED, // it cannot: the first side happens before it
	REACH_NONE, // it cannot from here, but an earlier switch may do
};

struct backtrack {
	struct conflict conflict; // between accesses or lock requests
	enum reach reach;
	uint32_t point; // the event to park the first side's thread at, or NO_POINT
	uint32_t hold_ms;
	// The first side is in a section that cannot be preempted, and the second side could come
	// between it and an earlier conflict there. Only another CPU, or an interrupt, can do that.
	bool splits_section;
	// The second side only waits for a lock that the first holds at @point. That gives the CPU
	// back without a second preemption, so it is a schedule of its own.
	bool blocks;
};

/** A GArray of struct backtrack, ordered by the first side. @internals' conflicts are left out. */
GArray *backtracks_find(const struct run *run, const struct order *order,
			struct internals *internals);

/**
 * A GArray of struct backtrack, one for each timer or delayed work item that was queued and never
 * ran. The first side is the write that cancelled it, and the second its SECT_QUEUE event.
 */
GArray *backtracks_of_cancelled(const struct run *run);

/**
 * For how long to park a thread so that another's timeout expires first. syzkaller's programs wait
 * 45 or 50 ms for a call before they start the next, and 100 ms more for the last before they exit.
 */
#define HOLD_PAST_TIMEOUT_MS 70
#define HOLD_PAST_EXIT_MS 400
#define LONGEST_HOLD_MS 2000

/** Whether a thread of @run waits for another with a timeout, so that calls may be overtaken. */
bool run_has_timeouts(const struct run *run);

/** Whether both sides are atomic updates of one count, of which neither leaves it at zero. */
bool conflict_is_counting(const struct run *run, struct internals *internals,
			  const struct conflict *conflict);
