// SPDX-License-Identifier: GPL-2.0-or-later
// Two calls of one of the user's programs that touched the same memory with no lock in common.
//
// Such a program has already put its objects in the state that the calls need. Clusters (pairs.h)
// forget that state, and count an instruction pair as done once it has raced in any program.
#pragma once

#include "fuzz/pairs.h"

typedef struct own_pairs own_pairs;
struct own_pairs *own_pairs_new(void);
void own_pairs_free(struct own_pairs *own);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(own_pairs, own_pairs_free)

/**
 * Queue each two calls of @prog in which instructions met that have met in no queued pair. The
 * arguments are as for pairs_add().
 */
void own_pairs_add(struct own_pairs *own, const struct syz_prog *prog, const struct run *run,
		   const unsigned *indexes);
/** Take one at random, as pairs_take() does. Its @writer is the earlier call. */
bool own_pairs_take(struct own_pairs *own, GRand *rng, pair_interest *interest, void *context,
		    struct pair *ret);
