// SPDX-License-Identifier: GPL-2.0-or-later
// What phase one learns from a run. Each call of a scout that shows something new is cut out with
// the calls that it needs. That program is run again, and is kept if it still shows it.
#include <math.h>

#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "fuzz/mutate.h"
#include "fuzz/results.h"

#define SMALL_VALUES 3
#define MAX_CUTS 3 // for one sign, which may be one that comes and goes

static uint64_t yield_slot(const char *name)
{
	return KEY('y', key_of_text(name));
}

double sift_yield(void *campaign, const struct syz_signature *signature)
{
	return mutate_slot_weight(((struct campaign *)campaign)->tallies[TALLY_LEARNT],
				  yield_slot(signature->name));
}

// What a run has shown. The arrays are by the run's calls.
struct sighting {
	const struct run *run;
	const unsigned *indexes;
	const struct footprints *footprints;
	const double *distances; // NULL without a guide
};

// A write may set up a new state if it leaves a new small value, is made to a new kind of object,
// or changes a flag for the first time. Its offset does not count, since a buffer has thousands.
static GArray *signs_of(const struct sighting *seen)
{
	GArray *signs = feedback_signs(seen->run);

	for (uint32_t i = 0; i < seen->run->n_calls; i++) {
		array_each(struct touch, touch, seen->footprints->of_call[i].touches) {
			struct sign sign = { KEY('w', touch->code, touch->object_kind,
						 MIN(touch->value, SMALL_VALUES), !touch->flipped),
					     i };

			if (touch->kind == TOUCH_WRITE && touch->object && !touch->is_own &&
			    seen->indexes[i] != NOT_IN_PROGRAM)
				g_array_append_val(signs, sign);
		}
	}
	return signs;
}

// Much of what a call reads, such as its neighbours in a list, makes no difference to it. So it is
// first tried after the calls on its own objects alone.
static void queue_slices(struct campaign *c, struct call_ref call, uint64_t sign)
{
	g_autoptr(syz_prog) wide = combine_prefix(call);

	call.unneeded |= ~call_kin(call.prog, call.index);

	g_autoptr(syz_prog) narrow = combine_prefix(call);

	corpus_queue(c, narrow, ORIGIN_MADE, sign);
	corpus_queue(c, wide, ORIGIN_MADE, sign);
}

// Queue each call that shows something new, after the calls that it needs. Returns whether any did.
static bool cut_out(struct campaign *c, const struct syz_prog *prog, const struct sighting *seen)
{
	g_autoptr(GArray) signs = signs_of(seen);
	g_autoptr(tally) in_this_run = tally_new();
	g_autofree uint64_t *news = g_new0(uint64_t, seen->run->n_calls + 1);
	bool any = false;

	array_each(struct sign, sign, signs)
		if (!tally_get(c->tallies[TALLY_KEPT_EDGES], sign->key) &&
		    !tally_add(in_this_run, sign->key, 1) &&
		    tally_add(c->tallies[TALLY_LEARNT], KEY('n', sign->key), 1) < MAX_CUTS)
			news[sign->call] = sign->key;
	for (size_t i = 0; i < seen->run->n_calls; i++) {
		if (seen->indexes[i] == NOT_IN_PROGRAM)
			continue;
		mutate_reward(c->tallies[TALLY_LEARNT],
			      yield_slot(syz_prog_call(prog, seen->indexes[i])->name), !!news[i]);
		any |= news[i];
		if (news[i] && (!c->guide ||
				g_rand_double(c->rng) < guide_weight(c->guide, seen->distances[i])))
			queue_slices(c,
				     (struct call_ref){ prog, seen->indexes[i],
							~seen->footprints->of_call[i].needs },
				     news[i]);
	}
	return any;
}

static bool adds_signs(struct campaign *c, const struct sighting *seen)
{
	g_autoptr(GArray) signs = signs_of(seen);
	bool any = false;

	array_each(struct sign, sign, signs)
		any |= !tally_add(c->tallies[TALLY_KEPT_EDGES], sign->key, 1);
	return any;
}

// Tell the guide how near each call came to the target, and return the least distance.
static double approach(struct campaign *c, const struct syz_prog *prog, const struct sighting *seen)
{
	double least = INFINITY;

	for (size_t i = 0; c->guide && i < seen->run->n_calls; i++) {
		if (seen->indexes[i] != NOT_IN_PROGRAM)
			guide_learn(c->guide, syz_prog_call(prog, seen->indexes[i])->name,
				    seen->distances[i]);
		least = fmin(least, seen->distances[i]);
	}
	return least;
}

static struct sr_error *keep(struct campaign *c, struct mutant *candidate,
			     const struct sighting *seen, double distance)
{
	struct syz_prog *prog = g_steal_pointer(&candidate->prog);

	for (size_t i = 0; i < seen->run->n_calls; i++)
		if (seen->indexes[i] != NOT_IN_PROGRAM)
			pairs_add(c->pairs, (struct call_ref){ prog, seen->indexes[i] }, seen->run,
				  &seen->footprints->of_call[i]);
	if (campaign_has(c, FUZZ_PAIRING) && candidate->origin == ORIGIN_USER)
		own_pairs_add(c->own_pairs, prog, seen->run, seen->indexes);
	return corpus_keep(c, prog, distance);
}

struct sr_error *sift_run(struct campaign *c, struct mutant *candidate, const struct run *run)
{
	g_autofree unsigned *indexes =
		feedback_match_calls(run, candidate->prog, candidate->program);
	g_autoptr(footprints) footprints =
		footprints_create(run, candidate->prog, indexes, c->internals);
	g_autofree double *distances = c->guide ? direction_distances(c->direction, run) : NULL;
	const struct sighting seen = { run, indexes, footprints, distances };
	double distance = approach(c, candidate->prog, &seen);
	// Each part of a program that has to be compiled would take seconds.
	bool is_cut = candidate->origin == ORIGIN_SCOUT && candidate->program->kind == PROGRAM_SYZ;
	bool shows_new = is_cut ? cut_out(c, candidate->prog, &seen) : adds_signs(c, &seen);
	double reward = distance < candidate->parent_distance ? 1
			: shows_new                           ? guide_weight(c->guide, distance)
							      : 0;

	feedback_edges(c->tallies[TALLY_EDGES], run);
	for (unsigned i = 0; i < MAX_MUTATIONS && candidate->slots[i]; i++)
		mutate_reward(c->tallies[TALLY_LEARNT], candidate->slots[i], reward);
	if (!is_cut && (shows_new || candidate->origin == ORIGIN_FOLDER))
		return keep(c, candidate, &seen, distance);
	return NULL;
}
