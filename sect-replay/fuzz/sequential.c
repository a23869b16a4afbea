// SPDX-License-Identifier: GPL-2.0-or-later
// Phase one: run seeds, new programs and mutants in the default order.
#include <math.h>

#include "analysis/missing.h"
#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "fuzz/mutate.h"
#include "fuzz/syz_mutate.h"

// To start a run costs as much as some ten calls, so a mutant gets that many more.
#define KNOWN_CALLS 6
#define NEW_CALLS 5
#define SYZKALLER_PERCENT 50
#define MAX_REFUSALS_IN_A_ROW 20

static void candidate_clear(void *data)
{
	struct mutant *candidate = data;

	syz_prog_free(candidate->prog);
	program_unref(candidate->program);
}

// Whether syzkaller is to mutate @parent, or to make a new program if that is NULL. It takes
// seconds for what we do at once, so it gets what we cannot do, and a share of the new programs.
static bool is_for_syzkaller(struct campaign *c, const struct syz_prog *parent)
{
	const struct generator *g = c->generator;

	if (!c->syz_mutate || !g->enabled->len)
		return c->syz_mutate;
	if (!parent)
		return (!g->patterns || g->undescribed->len) && percent(c->rng, SYZKALLER_PERCENT);
	ptr_array_each(const struct syz_call, call, parent->calls)
		if (!syz_table_find(c->table, call->name))
			return true;
	return false;
}

// Calls that have got far on such an object may get further in this state, or with another
// argument.
static void add_known_calls(struct campaign *c, const struct corpus_entry *entry,
			    struct syz_prog *prog)
{
	for (unsigned n = below(c->rng, KNOWN_CALLS + 1); n && prog->calls->len < FUZZ_MAX_CALLS;
	     n--) {
		const struct corpus_entry *other = entry->alike ? pick(c->rng, entry->alike) : NULL;

		if (!other)
			return;
		other = percent(c->rng, 30) && entry->owner < entry->prog->calls->len ? entry
										      : other;
		combine_splice(c->generator, prog, entry->owner,
			       (struct call_ref){ other->prog, other->prog->calls->len - 1, 0,
						  other->owner });

		unsigned at = prog->calls->len - 1;

		if (other == entry || percent(c->rng, 40))
			mutate_call(c->generator, NULL, prog, &at);
	}
}

static struct sr_error *choose(struct campaign *c, struct mutant *ret)
{
	const struct tally *learnt =
		campaign_has(c, FUZZ_DIRECTION) ? c->tallies[TALLY_LEARNT] : NULL;

	ret->prog = corpus_next_seed(c, &ret->origin);
	if (ret->prog)
		return NULL;
	ret->origin = ORIGIN_SCOUT;

	// Fresh programs matter most while there are few to mutate.
	bool is_fresh = below(c->rng, c->entries->len + 10) < 10 || percent(c->rng, 10);
	const struct corpus_entry *entry = is_fresh ? NULL : corpus_pick(c);
	const struct syz_prog *parent = entry ? entry->prog : NULL;

	ret->parent_distance = entry ? entry->distance : INFINITY;
	if (is_for_syzkaller(c, parent)) {
		SR_TRY(syz_mutate(c->syz_mutate, c->generator, parent, &ret->prog));
		corpus_make_sequential(c, ret->prog);
		return NULL;
	}
	ret->prog = parent ? syz_prog_copy(parent) : syz_prog_new();
	if (parent)
		add_known_calls(c, entry, ret->prog);
	for (unsigned n = parent ? below(c->rng, MAX_MUTATIONS + 1) : 0; n--;)
		ret->slots[n] = mutate_program(c->generator, learnt, ret->prog);
	generate_more(c->generator, ret->prog, parent ? NEW_CALLS : 2 * NEW_CALLS);
	return NULL;
}

struct sr_error *sequential_step(struct campaign *c)
{
	g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct mutant));
	g_autoptr(GArray) trials = g_array_new(false, false, sizeof(struct fuzz_trial));

	g_array_set_clear_func(candidates, candidate_clear);
	g_array_set_clear_func(trials, trial_clear);
	for (unsigned slot = 0; slot < c->session->runner->slots; slot++) {
		struct mutant candidate = { 0 };
		g_autoptr(sr_error) refusal =
			choose(c, &candidate)
				?: campaign_lower(c, candidate.prog, &candidate.program);
		struct fuzz_trial trial = { candidate.prog, candidate.program };

		// As when its data outgrows the data area.
		if (refusal) {
			candidate_clear(&candidate);
			if (candidate.origin == ORIGIN_SCOUT &&
			    ++c->refusals_in_a_row == MAX_REFUSALS_IN_A_ROW)
				return sr_error_wrap(g_steal_pointer(&refusal),
						     "none of %d programs could be run",
						     MAX_REFUSALS_IN_A_ROW);
			continue;
		}
		c->refusals_in_a_row = 0;
		g_array_append_val(candidates, candidate);
		g_array_append_val(trials, trial);
	}
	SR_TRY(campaign_run(c, (struct fuzz_trial *)(void *)trials->data, trials->len,
			    &c->stats.sequential_runs));
	for (unsigned i = 0; i < trials->len; i++) {
		const struct run *run = g_array_index(trials, struct fuzz_trial, i).run;

		if (run)
			SR_TRY(sift_run(c, &g_array_index(candidates, struct mutant, i), run));
	}
	return NULL;
}
