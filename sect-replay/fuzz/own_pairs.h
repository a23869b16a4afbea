// SPDX-License-Identifier: GPL-2.0-or-later
// Two calls of one of the user's programs that touched the same memory with no lock in common.
//
// Such a program has already put its objects in the state that the calls need. Clusters (pairs.h)
// keep only a few examples of each access, and only the calls that those are seen to need.
#pragma once

#include "fuzz/pairs.h"

typedef struct own_pairs own_pairs;
struct own_pairs *own_pairs_new(void);
void own_pairs_free(struct own_pairs *own);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(own_pairs, own_pairs_free)

/**
 * Queue each two calls of @prog in which instructions met that have met in no queued pair. See
 * feedback_match_calls() for @indexes.
 */
void own_pairs_add(struct own_pairs *own, const struct syz_prog *prog, const struct run *run,
		   const unsigned *indexes);
/** Take one at random, weighted by its @interest. Its @lead is the earlier call. */
bool own_pairs_take(struct own_pairs *own, GRand *rng, pair_interest *interest, void *context,
		    struct pair *ret);
