// SPDX-License-Identifier: GPL-2.0-or-later
// Which job a search runs next: a random policy's next seed, or the next schedule of the conflict
// policy's plan.
#pragma once

#include "search/scope.h"
#include "search/search.h"

/** A job, and what it takes to learn from its run. */
struct trial {
	struct run_job job;
	GArray *rules; // the job's, and owned here; NULL if there is no attempt
	struct queue_item *item; // or NULL for a random policy
};

struct strategy;

struct strategy *strategy_create(struct session *session, const struct search_opts *opts,
				 const struct scopes *scopes, struct coverage *coverage,
				 struct target_matcher *target_matcher);
void strategy_destroy(struct strategy *strategy);

/** The attempt that the first run, of the default order, stands for. */
void strategy_baseline(struct strategy *strategy, struct trial *ret);
/** False if there is nothing to try, at least until the attempts under way have ended. */
bool strategy_next(struct strategy *strategy, bool idle, struct trial *ret);
void strategy_learn(struct strategy *strategy, struct trial *trial, struct run *run);
/** End @trial. If it was not learnt from, its schedule is still to be tried. */
void strategy_release(struct strategy *strategy, struct trial *trial);

/** Fill in how far the search has got. No trial may be under way. */
void strategy_conclude(struct strategy *strategy, struct search_result *result);

/** Where the conflict policy's schedules wait. */
struct queue *strategy_queue(struct strategy *strategy);
