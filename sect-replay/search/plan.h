// SPDX-License-Identifier: GPL-2.0-or-later
// The conflict policy: which schedule to try next, given the runs so far. No run happens here.
//
// Each conflict in a run suggests a schedule: the run's own switches up to the conflict's first
// side, and then one that lets the second side go first. Suggestions wait in a queue, cheapest
// first. A preemption costs PLAN_PREEMPTION_COST, and all else that is weighed costs less.
#pragma once

#include "analysis/coverage.h"
#include "search/target.h"

#define PLAN_PREEMPTION_COST 100
#define PLAN_EXHAUSTED INT_MAX

struct plan_opts {
	struct coverage *coverage; // must already hold each run that plan_learn() is given
	struct target_matcher *target_matcher; // or NULL
	const GArray *around; // or NULL
	unsigned max_preemptions;
	bool widen; // also preempt where no conflict has been seen
	bool every_conflict; // park just before each side, even where an earlier point orders alike
};

typedef struct plan plan;

/** It starts with the default order, and then @around. */
struct plan *plan_create(const struct plan_opts *opts);
void plan_destroy(struct plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(plan, plan_destroy)

/** Take in @run, whose reversals_find() is @reversals. */
void plan_learn(struct plan *plan, const struct run *run, const GArray *reversals);
/** The cost of the next schedule, or PLAN_EXHAUSTED. */
int plan_next_cost(struct plan *plan);
/** Take the next schedule, a new GArray of struct sect_rule. There must be one. */
GArray *plan_take(struct plan *plan);
/** Whether every conflict that one preemption can reverse has been taken. */
bool plan_used_up_conflicts(const struct plan *plan);
