// SPDX-License-Identifier: GPL-2.0-or-later
// Concurrent programs made from sequential ones. An async call runs first, and the calls after it
// run in whatever gap a schedule opens in it.
#pragma once

#include "fuzz/generate.h"

struct call_ref {
	const struct syz_prog *prog;
	unsigned index;
	uint64_t unneeded; // a bit for each earlier call that it is known to do without
	unsigned owner; // one more than the index of the call that made its object, or 0
};

/** SECT's way: an async copy of the call at @index, put before that at @to. */
struct duplicate {
	unsigned index, to;
};
/** One that is put where the results that it uses exist. */
struct duplicate combine_draw_duplicate(GRand *rng, const struct syz_prog *prog);
/** A copy of @prog with @duplicate, and now and then with one of a second call. */
struct syz_prog *combine_duplicates(GRand *rng, const struct syz_prog *prog,
				    struct duplicate duplicate);

/**
 * A program that sets up for both calls, and ends with @first and then @second. Unless all that is
 * known is that they are of one program, @second is made to work on the object of @first.
 */
struct syz_prog *combine_calls(struct generator *g, struct call_ref first, struct call_ref second);

/**
 * The one program of both calls, up to the later, with the earlier just before that. If the earlier
 * @stays where it was too, that is a copy.
 */
struct syz_prog *combine_own(struct call_ref first, struct call_ref second, bool stays);

/** Append @call to @prog, on the object of the call that @owner stands for. */
void combine_splice(struct generator *g, struct syz_prog *prog, unsigned owner,
		    struct call_ref call);

/** A copy of @prog in which the last two calls race, and the one at @async (0 or 1) leads. */
struct syz_prog *combine_race(const struct syz_prog *prog, unsigned async);

/** A copy of @call, after the calls of its program that it needs. */
struct syz_prog *combine_prefix(struct call_ref call);
/**
 * Of the calls from @first on, keep only the last, those with a bit in @wanted, and those whose
 * results they need.
 */
void combine_keep(struct syz_prog *prog, unsigned first, uint64_t wanted);
