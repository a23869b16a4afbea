// SPDX-License-Identifier: GPL-2.0-or-later
// Phase two: choose calls to race, and make a concurrent program of them for explore.c.
#include <math.h>

#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "fuzz/mutate.h"
#include "fuzz/results.h"

#define OWN_SHARE 0.4 // of the runs, while there are such pairs
#define OWN_PRICE 32 // such a pair has only one turn
#define PAIRED_PERCENT 85 // of the rest
#define VARIED_PERCENT 50 // of the pairs that are tried again: the rival or the object is changed
// Suspects wait while one run of a duplicate promises so many new orders, and such a share of all.
#define MANY_ORDERS 20
#define FAST_GROWTH 0.002
#define DUPLICATES_DRAWN 256 // for the predictor to choose among

// The async call of a concurrent program, and the calls that run beside it.
struct contest {
	struct call_ref lead, rival;
	unsigned n_rivals; // @rival and those after it
	const struct pair *hint; // or NULL
	double least_price;
};

static uint64_t name_key(struct call_ref call)
{
	return key_of_text(syz_prog_call(call.prog, call.index)->name);
}

static GArray *orders_of(const struct campaign *c, const struct contest *contest)
{
	GArray *orders = g_array_new(false, false, sizeof(uint64_t));
	struct call_ref rival = contest->rival;

	for (unsigned i = 0; i < contest->n_rivals; i++, rival.index++) {
		g_autoptr(GArray) some = pairs_orders(c->pairs, contest->lead, rival);

		g_array_append_vals(orders, some->data, some->len);
	}
	return orders;
}

static struct features contest_features(const struct campaign *c, const struct contest *contest)
{
	const struct tally *learnt = c->tallies[TALLY_LEARNT];
	g_autoptr(GArray) orders = orders_of(c, contest);
	uint64_t lead = name_key(contest->lead), names = KEY(lead, name_key(contest->rival));
	struct features features = { "program" };
	unsigned unseen = 0, unexpected = 0;

	array_each(uint64_t, order, orders) {
		if (!tally_get(c->tallies[TALLY_ORDERS], *order)) {
			unseen++;
			unexpected += !tally_get(learnt, *order);
		}
	}
	features_add(&features, "paired", !!contest->hint);
	features_add(&features, "one_program", contest->lead.prog == contest->rival.prog);
	features_add_count(&features, "orders", orders->len);
	features_add_count(&features, "unseen", unseen);
	features_add_count(&features, "new", unexpected);
	features_add_count(&features, "rivals", contest->n_rivals);
	features_add_count(&features, "tests_of_both", tally_get(learnt, KEY('c', names)));
	features_add_count(&features, "shown_by_both", tally_get(learnt, KEY('C', names)));
	features_add_count(&features, "tests_of_lead", tally_get(learnt, KEY('c', lead)));
	features_add_count(&features, "shown_by_lead", tally_get(learnt, KEY('C', lead)));
	features_add_count(&features, "expected_of_lead", tally_get(learnt, KEY('e', lead)));
	return features;
}

// What was expected of these calls promises nothing again, whether or not it came.
static void note_tested(struct campaign *c, const struct contest *contest, unsigned shown)
{
	struct tally *learnt = c->tallies[TALLY_LEARNT];
	g_autoptr(GArray) orders = orders_of(c, contest);
	uint64_t lead = name_key(contest->lead), names = KEY(lead, name_key(contest->rival));

	array_each(uint64_t, order, orders)
		if (!tally_get(c->tallies[TALLY_ORDERS], *order))
			tally_add(learnt, KEY('e', lead), !tally_add(learnt, *order, 1));
	tally_add(learnt, KEY('c', names), 1);
	tally_add(learnt, KEY('C', names), shown);
	tally_add(learnt, KEY('c', lead), 1);
	tally_add(learnt, KEY('C', lead), shown);
}

// Takes @made. Sets *@apart if its calls touched nothing in common.
static struct sr_error *test_program(struct campaign *c, struct syz_prog *made,
				     const struct contest *contest, bool *apart)
{
	g_autoptr(syz_prog) prog = made;
	g_autofree char *text = syz_prog_print(prog);
	// At a much higher price, other gaps of the same program are worth a run.
	uint64_t test = KEY('r', key_of_text(text), ilogb(pairs_price(c->pairs)) / 2);

	if (campaign_is_over(c) ||
	    (tally_add(c->tallies[TALLY_LEARNT], test, 1) && !percent(c->rng, 5)))
		return NULL;

	struct exploration e = { prog, NULL, contest->hint, contest_features(c, contest),
				 MAX(contest->least_price, pairs_price(c->pairs)) };
	g_autoptr(program) lowered = NULL;

	// Only async calls are controlled, so the last has to be one too.
	syz_prog_call(prog, prog->calls->len - 1)->async |= c->opts->marked;

	g_autoptr(sr_error) refusal = campaign_lower(c, prog, &lowered);

	if (refusal)
		return NULL;
	e.program = lowered;
	SR_TRY(explore_program(c, &e));
	note_tested(c, contest, e.first_orders);
	if (apart)
		*apart = !e.conflicted;
	return NULL;
}

static struct sr_error *test_pair(struct campaign *c, const struct pair *pair)
{
	g_autoptr(syz_prog) prog = combine_calls(c->generator, pair->lead, pair->rival);
	unsigned at = prog->calls->len - 1;
	bool varies = pair->is_retry && percent(c->rng, VARIED_PERCENT);

	if (pair->is_silent || (varies && percent(c->rng, 50))) {
		g_autoptr(syz_call) lead = g_ptr_array_steal_index(prog->calls, --at);

		mutate_call(c->generator, NULL, prog, &at);
		g_ptr_array_insert(prog->calls, at, g_steal_pointer(&lead));
	} else if (varies) {
		at = (call_owner(prog, at - 1) ?: at) - 1;
		mutate_call(c->generator, NULL, prog, &at);
	}
	return test_program(c, combine_race(prog, 0),
			    &(struct contest){ pair->lead, pair->rival, 1, pair }, NULL);
}

// Each of the two leads in turn.
static struct sr_error *test_own_pair(struct campaign *c, const struct pair *pair)
{
	g_autoptr(syz_prog) prog = combine_own(pair->lead, pair->rival, false);
	const struct pair reverse = { pair->rival, pair->lead, pair->rival_pc, pair->lead_pc };
	bool apart = false;

	SR_TRY(test_program(c, combine_race(prog, 0),
			    &(struct contest){ pair->lead, pair->rival, 1, pair, OWN_PRICE },
			    &apart));
	return apart ? NULL
		     : test_program(
			       c, combine_race(prog, 1),
			       &(struct contest){ pair->rival, pair->lead, 1, &reverse, OWN_PRICE },
			       NULL);
}

static struct contest draw_duplicate(struct campaign *c, const struct syz_prog *prog)
{
	struct duplicate duplicate = combine_draw_duplicate(c->rng, prog);

	return (struct contest){ { prog, duplicate.index },
				 { prog, duplicate.to },
				 prog->calls->len - duplicate.to };
}

static struct sr_error *test_duplicate(struct campaign *c)
{
	struct contest best = draw_duplicate(c, corpus_pick(c)->prog);
	g_autoptr(GPtrArray) drawn = campaign_has(c, FUZZ_PREDICTION)
					     ? corpus_draw(c, DUPLICATES_DRAWN)
					     : g_ptr_array_new();
	double most = 0;

	ptr_array_each(struct corpus_entry, entry, drawn) {
		struct contest contest = draw_duplicate(c, entry->prog);
		struct features features = contest_features(c, &contest);
		double orders = predict_orders(c->predictor, &features);

		if (orders > most) {
			most = orders;
			best = contest;
		}
	}
	c->coverage_grows =
		!c->guide &&
		most > MAX(MANY_ORDERS, FAST_GROWTH * tally_size(c->tallies[TALLY_ORDERS]));
	return test_program(
		c,
		combine_duplicates(c->rng, best.lead.prog,
				   (struct duplicate){ best.lead.index, best.rival.index }),
		&best, NULL);
}

struct sr_error *concurrent_step(struct campaign *c)
{
	uint64_t runs = c->stats.concurrent_runs;
	struct pair pair;

	if (c->own_runs <= OWN_SHARE * (runs - c->at_start.concurrent_runs) &&
	    own_pairs_take(c->own_pairs, c->rng, campaign_interest, c, &pair)) {
		SR_TRY(test_own_pair(c, &pair));
		c->own_runs += c->stats.concurrent_runs - runs;
		return NULL;
	}
	if (campaign_has(c, FUZZ_PAIRING) && !c->coverage_grows &&
	    percent(c->rng, PAIRED_PERCENT) && pairs_take(c->pairs, &pair))
		return test_pair(c, &pair);
	return test_duplicate(c);
}
