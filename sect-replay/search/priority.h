// SPDX-License-Identifier: GPL-2.0-or-later
// In which order to try schedules. This decides how soon a failure shows, and never whether a
// search is exhausted. A cost is a sum of priors, and the lowest goes first.
#pragma once

#include "analysis/backtrack.h"
#include "search/target.h"

#define COST_PREEMPTION 50
#define COST_SWITCH 20 // each that comes before the new one
#define COST_BYSTANDER 40 // one side is no call of the program's racing threads
#define COST_FIRST (-1000)

/** What is known of one run as a whole. */
struct priorities {
	const struct run *run;
	const GArray *backtracks;
	struct internals *internals;
	struct target_matcher *targets;
	uint32_t threads_begin, threads_end; // the events of tasks other than main; 0 without any
	bool has_racers; // two of the program's threads conflict with no timeout between them
	int *window_costs; // by backtrack point; the caller frees it
};

struct priorities priorities_for(const struct run *run, const GArray *backtracks,
				 struct internals *internals, struct target_matcher *targets);

struct priority {
	int conflict; // the cost of the two accesses as such
	int window; // and of what precedes the first one in its call
	// One side is the program's, and in the other order it would see or leave something else.
	bool is_promising;
};

/** Of the backtrack point at @index. */
struct priority priority_of(const struct priorities *priorities, unsigned index);

/** The cost that earlier runs add to a schedule. */
int priority_of_history(bool segment_was_seen, unsigned tries_at_site, unsigned tries_in_group);
