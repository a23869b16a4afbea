// SPDX-License-Identifier: GPL-2.0-or-later
// How promising it is to reverse a conflict. Costs are on the scale where a preemption is 100.
#pragma once

#include "analysis/reversal.h"
#include "search/target.h"

enum odds {
	ODDS_LIKELY, // between two of the program's threads that run side by side
	ODDS_OVERTAKING, // between two calls that follow each other, unless the first times out
	ODDS_KERNEL, // with a work item, a timer or a callback
	ODDS_REMOTE, // as that, but in main()'s set-up; or with a thread that may never wake
	ODDS_BLIND, // no conflict is known
};

struct weight {
	int conflict; // the cost of the two accesses as such
	int window; // and of what precedes them in the parked call
	bool leads; // it is the call's first conflict with that thread
	enum odds odds;
};

/** What is known of one run as a whole. */
struct scales {
	const struct run *run;
	const struct reversal *reversals;
	unsigned n_reversals;
	struct target_matcher *target_matcher;
	uint32_t threads_begin, threads_end; // the events of tasks other than main; 0 without any
	bool has_likely;
};

struct scales scales_for(const struct run *run, const GArray *reversals,
			 struct target_matcher *target_matcher);
/** Weigh the reversal at @index, whose reach is not REACH_NONE. */
struct weight scales_weigh(const struct scales *scales, unsigned index);
