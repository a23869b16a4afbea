// SPDX-License-Identifier: GPL-2.0-or-later
// The state of a search that a budget or Ctrl-C ended, kept beside its kernel in the cache so that
// `record --resume` can go on from it. Like all of the cache, it may be lost at no cost but time.
#pragma once

#include "search/inconclusive.h"
#include "search/queue.h"

struct checkpoint;

/** All the arguments must outlive the result. The session must have its scope. */
struct checkpoint *checkpoint_create(const struct session *session, const struct search_opts *opts,
				     struct queue *queue, struct search_result *result,
				     struct obstacles *obstacles);
void checkpoint_destroy(struct checkpoint *checkpoint);

/** Add what the last search of the same program, kernel and options left. */
struct sr_error *checkpoint_load(struct checkpoint *checkpoint);
/** Keep the state if schedules still wait, and set the result's @can_resume. */
void checkpoint_save(struct checkpoint *checkpoint);
