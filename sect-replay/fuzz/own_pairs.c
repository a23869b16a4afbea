// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/own_pairs.h"

#include "fuzz/rng.h"
#include "fuzz/feedback.h"
#include "fuzz/results.h"

struct own_pairs {
	GArray *waiting; // struct pair
	struct tally *met; // by the two places
};

struct own_pairs *own_pairs_new(void)
{
	struct own_pairs *new = g_new(struct own_pairs, 1);

	*new = (struct own_pairs){ g_array_new(false, false, sizeof(struct pair)), tally_new() };
	return new;
}

void own_pairs_free(struct own_pairs *own)
{
	if (!own)
		return;
	g_array_unref(own->waiting);
	tally_free(own->met);
	g_free(own);
}

static unsigned index_of(const struct sect_event *event, const unsigned *indexes)
{
	return event->call == SECT_NO_CALL ? NOT_IN_PROGRAM : indexes[event->call];
}

// A call cannot be put off until after one that needs its result.
static bool can_race(const struct syz_prog *prog, unsigned first, unsigned second)
{
	if (first >= second || second == NOT_IN_PROGRAM)
		return false;
	for (unsigned i = first + 1; i <= second; i++)
		if (call_depends_on(syz_prog_call(prog, i), syz_prog_call(prog, first)))
			return false;
	return true;
}

void own_pairs_add(struct own_pairs *own, const struct syz_prog *prog, const struct run *run,
		   const unsigned *indexes)
{
	g_autoptr(GArray) conflicts =
		conflicts_find(run, &(struct conflict_opts){ .own_calls = OWN_CALLS_ALWAYS });
	g_autoptr(tally) queued = tally_new();

	array_each(struct conflict, conflict, conflicts) {
		const struct sect_event *a = &run->events[conflict->first];
		const struct sect_event *b = &run->events[conflict->second];
		struct pair pair = {
			{ prog, index_of(a, indexes) }, { prog, index_of(b, indexes) }, a->pc, b->pc
		};

		if (!(conflict->flags & CONFLICT_COMMON_LOCK) &&
		    can_race(prog, pair.lead.index, pair.rival.index) &&
		    !tally_add(own->met, KEY(feedback_place(run, a), feedback_place(run, b)), 1) &&
		    !tally_add(queued, KEY(pair.lead.index, pair.rival.index), 1))
			g_array_append_val(own->waiting, pair);
	}
}

bool own_pairs_take(struct own_pairs *own, GRand *rng, pair_interest *interest, void *context,
		    struct pair *ret)
{
	unsigned chosen = 0;
	double total = 0;

	for (unsigned i = 0; i < own->waiting->len; i++) {
		const struct pair *pair = &g_array_index(own->waiting, struct pair, i);

		if (pick_weighted(rng,
				  MAX(interest(context, pair->lead_pc),
				      interest(context, pair->rival_pc)),
				  &total))
			chosen = i;
	}
	if (!own->waiting->len)
		return false;
	*ret = g_array_index(own->waiting, struct pair, chosen);
	g_array_remove_index_fast(own->waiting, chosen);
	return true;
}
