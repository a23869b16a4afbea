// SPDX-License-Identifier: GPL-2.0-or-later
// The conflict policy: which schedule to try next, given the runs so far. No run happens here.
//
// This is dynamic partial-order reduction with a bound on preemptions (Flanagan and Godefroid 2005;
// Coons, Musuvathi and McKinley 2013). Each conflict in a run that happens-before does not order
// gives two schedules, which both repeat the run's switches so far:
//
//  - one parks the first side's thread just before it, and runs the second side's;
//  - one runs the second side's thread at the last place where that takes no preemption. Without
//    it, the bound would hide orders that are within the bound.
//
// When none of these is left with at most k preemptions, every outcome that k preemptions can
// produce has been seen. tests/unit/search/test_oracle.c checks that by brute force.
#pragma once

#include "search/queue.h"
#include "search/stage.h"
#include "search/target.h"

struct plan_opts {
	struct coverage *coverage; // must already hold each run that plan_learn() is given
	struct target_matcher *targets; // or NULL
	const GArray *around; // or NULL
	bool has_stage[STAGES];
	unsigned bound; // the search is exhausted once so many preemptions have been
	unsigned max_preemptions;
	bool go_on; // past what is required, up to @max_preemptions
	bool blind; // and then preempt where no conflict has been seen
	bool two_cpus; // schedules may freeze a CPU
	bool every_conflict; // a conflict is as good as any other, whatever precedes it
};

typedef struct plan plan;

/** It starts with the default order, and then @around. */
struct plan *plan_create(const struct plan_opts *opts);
void plan_destroy(struct plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(plan, plan_destroy)

/** Where its schedules wait. */
struct queue *plan_queue(struct plan *plan);

/** A run with what is known of it. */
struct analysed_run {
	const struct run *run;
	const struct order *order;
	const GArray *backtracks;
};

/** Take in the run of @item, which came from the queue, and which this frees or puts back. */
void plan_learn(struct plan *plan, struct queue_item *item, const struct analysed_run *analysed);
