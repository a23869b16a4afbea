// SPDX-License-Identifier: GPL-2.0-or-later
// Calls of sequential programs of which one writes what the other touches (the idea of Snowboard).
// Pairs are clustered by their two accesses, and the cluster with the cheapest suspect goes first.
#pragma once

#include "fuzz/combine.h"
#include "fuzz/suspect.h"

struct pair {
	struct call_ref lead, rival;
	uint32_t lead_pc, rival_pc;
	bool is_silent; // the rival wrote what the lead had read anyway
	bool is_retry; // its cluster has had a turn
};

/** How many times cheaper a test of the instruction @pc should count. */
typedef double pair_interest(void *context, uint32_t pc);

struct pairs_opts {
	// A pair is a read and a write of a global, as containers can share, whatever guards them.
	bool globals_only;
	const struct tally *tested; // see suspect.h
	pair_interest *interest;
	void *context;
};

typedef struct pairs pairs;
struct pairs *pairs_new(const struct pairs_opts *opts);
void pairs_free(struct pairs *pairs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pairs, pairs_free)

/** Learn from the @footprint, in @run, of a @call whose program outlives @pairs. */
void pairs_add(struct pairs *pairs, struct call_ref call, const struct run *run,
	       const struct footprint *footprint);
size_t pairs_count(const struct pairs *pairs);
/**
 * A new GArray of the uint64_t orders that two calls would show if @first ran before @second, on
 * one object of each kind that both touch.
 */
GArray *pairs_orders(const struct pairs *pairs, struct call_ref first, struct call_ref second);
/** A new GArray of struct touch: the writes of @call, and its nestings of locks. */
GArray *pairs_writes(const struct pairs *pairs, struct call_ref call);

/** Take a pair of the cheapest cluster; false if there is none. */
bool pairs_take(struct pairs *pairs, struct pair *ret);
/** What the last pair cost; INFINITY before the first. */
double pairs_price(const struct pairs *pairs);
