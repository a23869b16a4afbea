// SPDX-License-Identifier: GPL-2.0-or-later
// The schedules of one concurrent program: run it once to see what conflicts, then open the most
// promising gaps in it, one a run. A gap that shows something new may get a second one inside it.
#include <math.h>

#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "fuzz/forecast.h"
#include "fuzz/gaps.h"

#define MAX_SUSPECT_RUNS 12
#define PRICE_SLACK 2 // the run without a gap has been paid for already
#define SECOND_GAP_COST 4
#define SHORT_RUN_EVENTS 20000
#define UNPREDICTED_RUNS 4
#define MAX_PREDICTED_RUNS 60
#define MAX_DEPTH 2

struct gap_plan {
	struct gap gap;
	unsigned depth; // from 1
	struct sect_rule before[MAX_DEPTH - 1];
	bool two_cpus;
	double effort; // against that of a short run with one gap
	const struct forecast *forecast; // of the run that it was found in
	struct features features;
	enum advice advice;
};

struct test {
	struct campaign *c;
	struct exploration *e;
	GArray *plans; // struct gap_plan
	GPtrArray *forecasts;
	struct tally *misses; // by stack: the gaps that showed no new order
	unsigned runs; // with a gap
	unsigned orders; // that were new in those
};

// The call of the run that is the call @index of the program, or SECT_NO_CALL.
static uint32_t call_made(const struct run *run, const unsigned *indexes, unsigned index)
{
	for (uint32_t i = 0; i < run->n_calls; i++)
		if (indexes[i] == index)
			return i;
	return SECT_NO_CALL;
}

static void add_plans(struct test *t, const struct run *run, const struct order *order,
		      const GArray *backtracks, const struct gap_plan *parent, uint32_t start)
{
	const struct campaign *c = t->c;
	const struct syz_prog *prog = t->e->prog;
	g_autofree unsigned *indexes = feedback_match_calls(run, prog, t->e->program);
	g_autoptr(footprints) footprints = footprints_create(run, prog, indexes, c->internals);
	uint32_t lead = call_made(run, indexes, prog->calls->len - 2);
	uint32_t rival = call_made(run, indexes, prog->calls->len - 1);
	g_autoptr(GArray) expected =
		t->e->hint && !parent && lead != SECT_NO_CALL && rival != SECT_NO_CALL
			? pairs_writes(c->pairs, t->e->hint->rival)
			: NULL;
	const struct gap_opts opts = { order,
				       c->internals,
				       parent ? parent->gap.event : start,
				       c->opts->two_cpus && session_has_second_cpu(c->session),
				       footprints,
				       c->tallies[TALLY_LEARNT],
				       expected,
				       lead,
				       rival };
	g_autoptr(GArray) gaps = gaps_find(run, backtracks, &opts);
	struct forecast *forecast = forecast_create(run, backtracks);

	g_ptr_array_add(t->forecasts, forecast);
	array_each(struct gap, gap, gaps) {
		struct gap_plan plan = parent ? *parent : (struct gap_plan){ 0 };

		if (parent && gap->rule.key == parent->gap.rule.key)
			continue;
		if (parent)
			plan.before[parent->depth - 1] = parent->gap.rule;
		plan.gap = *gap;
		plan.forecast = forecast;
		plan.two_cpus |= gap->freezes;
		plan.depth++;
		// A thread that is held before its call has begun is not preempted.
		plan.effort = MAX(1.0, (double)run->n_events / SHORT_RUN_EVENTS) *
			      (parent && parent->gap.pc ? SECOND_GAP_COST : 1);
		g_array_append_val(t->plans, plan);
	}
}

// @plan is NULL for the first run.
static struct sr_error *digest(struct test *t, const struct run *run, const struct gap_plan *plan)
{
	struct campaign *c = t->c;
	g_autoptr(order) order = order_create(run);
	uint32_t start = feedback_race_start(run, t->e->prog, t->e->program);
	g_autoptr(GArray) backtracks = feedback_backtracks(run, order, c->internals, start);
	unsigned edges = feedback_edges(c->tallies[TALLY_EDGES], run);
	unsigned orders = feedback_orders(c->tallies[TALLY_ORDERS], run, backtracks);

	if (plan) {
		gap_note_shown(&plan->gap, orders, c->tallies[TALLY_LEARNT]);
		t->orders += orders;
		tally_add(t->misses, plan->gap.stack, !orders);
	} else {
		// Nothing was preempted, so phase one can probably reach the same code.
		if (edges)
			corpus_queue(c, t->e->prog, ORIGIN_SCOUT, 0);
		t->e->first_orders = orders;
	}
	if (!plan || ((orders || edges) && plan->depth < MAX_DEPTH))
		add_plans(t, run, order, backtracks, plan, start);
	t->e->conflicted |= backtracks->len;
	if (campaign_has(c, FUZZ_PREDICTION))
		predict_count(c->predictor, plan ? plan->advice : ADVICE_RUN, orders || edges);
	return predict_learn(c->predictor, plan ? &plan->features : &t->e->features, orders);
}

static struct features plan_features(const struct test *t, const struct gap_plan *plan)
{
	struct features features =
		gap_features(&plan->gap, plan->depth, t->c->tallies[TALLY_LEARNT]);
	struct novelty novelty = forecast_novelty(plan->forecast, plan->gap.call, plan->gap.event);

	features_add_count(&features, "new_at_gap", novelty.at_gap);
	features_add_count(&features, "new_later", novelty.later);
	features_add_count(&features, "new", novelty.at_gap + novelty.later);
	features_add_count(&features, "new_in_first_run", t->e->first_orders);
	features_add_count(&features, "new_in_each_gap", (double)t->orders / MAX(t->runs, 1));
	features_add_count(&features, "misses_nearby", tally_get(t->misses, plan->gap.stack));
	features_add(&features, "repeats", !novelty.at_gap);
	features_add_count(&features, "gaps_run", t->runs);
	return features;
}

// The index of the plan with the cheapest suspect, if that is worth a run; or -1.
static int find_suspect(const struct test *t)
{
	struct campaign *c = t->c;
	double least = PRICE_SLACK * t->e->price;
	int best = -1;

	for (unsigned i = 0; t->runs < MAX_SUSPECT_RUNS && i < t->plans->len; i++) {
		const struct gap_plan *plan = &g_array_index(t->plans, struct gap_plan, i);
		double cost = gap_cost(&plan->gap, c->tallies[TALLY_LEARNT]) * plan->effort /
			      campaign_interest(c, plan->gap.pc);

		if (cost < least) {
			least = cost;
			best = i;
		}
	}
	return best;
}

static int find_any(const struct test *t)
{
	double total = 0;
	int chosen = -1;

	for (unsigned i = 0; t->runs < UNPREDICTED_RUNS && i < t->plans->len; i++)
		if (pick_weighted(t->c->rng,
				  campaign_interest(
					  t->c, g_array_index(t->plans, struct gap_plan, i).gap.pc),
				  &total))
			chosen = i;
	return chosen;
}

// The model is asked at the last moment, since each run may have used up a gap's novelty.
static int find_predicted(struct test *t, enum advice *advice)
{
	struct campaign *c = t->c;
	double most = 0;
	int best = -1;

	for (unsigned i = t->plans->len; t->runs < MAX_PREDICTED_RUNS && i--;) {
		const struct gap_plan *plan = &g_array_index(t->plans, struct gap_plan, i);
		struct features features = plan_features(t, plan);
		double orders = predict_orders(c->predictor, &features) *
				campaign_interest(c, plan->gap.pc);

		if (orders > most) {
			most = orders;
			best = i;
		}
	}
	*advice = best < 0 ? ADVICE_SKIP : predict_advise(c->predictor, most, c->rng);
	return *advice == ADVICE_SKIP ? -1 : best;
}

static bool next_plan(struct test *t, struct gap_plan *ret)
{
	struct tally *learnt = t->c->tallies[TALLY_LEARNT];
	enum advice advice = ADVICE_RUN;

	ptr_array_each(struct forecast, forecast, t->forecasts)
		forecast_update(forecast, t->c->tallies[TALLY_ORDERS], learnt);

	int index = t->c->coverage_grows && !t->e->hint ? -1 : find_suspect(t);

	if (index < 0)
		index = campaign_has(t->c, FUZZ_PREDICTION) ? find_predicted(t, &advice)
							    : find_any(t);
	if (index < 0)
		return false;
	*ret = g_array_index(t->plans, struct gap_plan, index);
	g_array_remove_index(t->plans, index);
	ret->features = plan_features(t, ret);
	ret->advice = advice;
	gap_note_tried(&ret->gap, ret->depth, learnt);
	forecast_expect(ret->forecast, ret->gap.call, ret->gap.event, learnt);
	t->runs++;
	return true;
}

// Run a plan in each guest. Sets *@done if there were not so many.
static struct sr_error *run_plans(struct test *t, bool *done)
{
	struct campaign *c = t->c;
	g_autoptr(GArray) trials = g_array_new(false, false, sizeof(struct fuzz_trial));
	g_autofree struct gap_plan *plans = g_new(struct gap_plan, c->session->runner->slots);

	g_array_set_clear_func(trials, trial_clear);
	while (trials->len < c->session->runner->slots && next_plan(t, &plans[trials->len])) {
		const struct gap_plan *plan = &plans[trials->len];
		struct fuzz_trial trial = { t->e->prog, t->e->program, rules_new(),
					    plan->two_cpus };

		g_array_append_vals(trial.rules, plan->before, plan->depth - 1);
		g_array_append_val(trial.rules, plan->gap.rule);
		g_array_append_val(trials, trial);
	}
	*done = trials->len < c->session->runner->slots;
	SR_TRY(campaign_run(c, (struct fuzz_trial *)(void *)trials->data, trials->len,
			    &c->stats.concurrent_runs));
	for (unsigned i = 0; i < trials->len; i++) {
		const struct run *run = g_array_index(trials, struct fuzz_trial, i).run;

		if (run)
			SR_TRY(digest(t, run, &plans[i]));
	}
	return NULL;
}

struct sr_error *explore_program(struct campaign *c, struct exploration *e)
{
	g_autoptr(GArray) plans = g_array_new(false, false, sizeof(struct gap_plan));
	g_autoptr(GPtrArray) forecasts = g_ptr_array_new_with_free_func(forecast_free);
	g_autoptr(tally) misses = tally_new();
	struct test t = { c, e, plans, forecasts, misses };
	g_auto(fuzz_trial) first = { e->prog, e->program };
	uint64_t bad_runs = c->stats.failures + c->stats.troubled_runs;

	c->stats.concurrent_programs++;
	SR_TRY(campaign_run(c, &first, 1, &c->stats.concurrent_runs));
	if (first.run)
		SR_TRY(digest(&t, first.run, NULL));
	// Further gaps of a program that has failed or hung would mostly end the same way.
	for (bool done = false; !done && c->stats.failures + c->stats.troubled_runs == bad_runs &&
				!campaign_is_over(c);)
		SR_TRY(run_plans(&t, &done));
	return NULL;
}
