// SPDX-License-Identifier: GPL-2.0-or-later
// Phase one: run seeds, new programs and mutants in the default order, and keep those that reach
// new code.
#include "analysis/missing.h"
#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "fuzz/feedback.h"
#include "fuzz/mutate.h"

#define MAX_MUTATIONS 3

struct mutant {
	struct syz_prog *prog;
	struct program *program;
	enum origin origin;
	enum nearness parent_nearness;
	uint64_t slots[MAX_MUTATIONS]; // 0 where there is none
};

static void candidate_clear(void *data)
{
	struct mutant *candidate = data;

	syz_prog_free(candidate->prog);
	program_unref(candidate->program);
}

static void choose(struct campaign *c, struct mutant *ret)
{
	const struct tally *learnt =
		campaign_has(c, FUZZ_DIRECTION) ? c->tallies[TALLY_LEARNT] : NULL;

	*ret = (struct mutant){ 0 };
	ret->prog = corpus_next_seed(c, &ret->origin);
	if (ret->prog)
		return;
	ret->origin = ORIGIN_MADE;
	// Fresh programs matter most while there are few to mutate.
	if (below(c->rng, c->entries->len + 10) < 10 || percent(c->rng, 10)) {
		ret->prog = generate_program(c->generator);
		return;
	}

	const struct corpus_entry *parent = corpus_pick(c);

	ret->prog = syz_prog_copy(parent->prog);
	ret->parent_nearness = parent->nearness;
	for (unsigned n = 1 + below(c->rng, MAX_MUTATIONS); n--;)
		ret->slots[n] = mutate_program(c->generator, learnt, ret->prog);
}

// Drop the calls after the last that showed something, and those before it that only failed.
// @indexes is made to fit.
static void trim(struct syz_prog *prog, const struct run *run, const unsigned *news,
		 unsigned *indexes)
{
	g_autofree bool *shows = g_new0(bool, prog->calls->len),
			*fails = g_new0(bool, prog->calls->len);
	bool shown_later = false;

	for (size_t i = 0; i < run->n_calls; i++) {
		if (indexes[i] != NOT_IN_PROGRAM) {
			shows[indexes[i]] = news[i];
			fails[indexes[i]] = call_errno(&run->calls[i]);
		}
	}
	for (unsigned call = prog->calls->len; call--;) {
		shown_later |= shows[call];
		if (shows[call] || (shown_later && !fails[call]) || prog->calls->len == 1)
			continue;
		syz_prog_remove_call(prog, call);
		for (size_t i = 0; i < run->n_calls; i++)
			if (indexes[i] != NOT_IN_PROGRAM && indexes[i] >= call)
				indexes[i] = indexes[i] == call ? NOT_IN_PROGRAM : indexes[i] - 1;
	}
}

static struct sr_error *learn(struct campaign *c, struct mutant *candidate, const struct run *run)
{
	g_autofree unsigned *news = g_new0(unsigned, run->n_calls + 1);
	bool shows_new = feedback_edges(c->tallies[TALLY_KEPT_EDGES], run, news);
	enum nearness nearness = campaign_has(c, FUZZ_DIRECTION)
					 ? direction_approach(c->direction, run)
					 : NEARNESS_NONE;

	feedback_edges(c->tallies[TALLY_EDGES], run, NULL);
	for (unsigned i = 0; i < MAX_MUTATIONS && candidate->slots[i]; i++)
		mutate_reward(c->tallies[TALLY_LEARNT], candidate->slots[i],
			      nearness > candidate->parent_nearness ? 1
			      : shows_new                           ? nearness_weight(nearness) /
						    nearness_weight(c->direction ? NEARNESS_CLOSE
										 : NEARNESS_NONE)
					  : 0);
	if (!shows_new && candidate->origin != ORIGIN_FOLDER)
		return NULL;

	g_autofree unsigned *indexes =
		feedback_match_calls(run, candidate->prog, candidate->program);
	struct syz_prog *prog = g_steal_pointer(&candidate->prog);

	if (candidate->origin == ORIGIN_MADE)
		trim(prog, run, news, indexes);
	if (campaign_has(c, FUZZ_PAIRING))
		pairs_add(c->pairs, prog, run, indexes, candidate->origin == ORIGIN_USER);
	if (campaign_has(c, FUZZ_PAIRING) && candidate->origin == ORIGIN_USER)
		own_pairs_add(c->own_pairs, prog, run, indexes);
	return corpus_keep(c, prog, nearness);
}

struct sr_error *sequential_step(struct campaign *c)
{
	g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct mutant));
	g_autoptr(GArray) trials = g_array_new(false, false, sizeof(struct fuzz_trial));

	g_array_set_clear_func(candidates, candidate_clear);
	g_array_set_clear_func(trials, trial_clear);
	for (unsigned slot = 0; slot < c->session->runner->slots; slot++) {
		struct mutant candidate;

		choose(c, &candidate);

		g_autoptr(sr_error) refusal = campaign_lower(c, candidate.prog, &candidate.program);
		struct fuzz_trial trial = { candidate.prog, candidate.program };

		// As when its data outgrows the data area.
		if (refusal) {
			candidate_clear(&candidate);
			continue;
		}
		g_array_append_val(candidates, candidate);
		g_array_append_val(trials, trial);
	}
	SR_TRY(campaign_run(c, (struct fuzz_trial *)(void *)trials->data, trials->len,
			    &c->stats.sequential_runs));
	for (unsigned i = 0; i < trials->len; i++) {
		const struct run *run = g_array_index(trials, struct fuzz_trial, i).run;

		if (run)
			SR_TRY(learn(c, &g_array_index(candidates, struct mutant, i), run));
	}
	return NULL;
}
