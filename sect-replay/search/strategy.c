// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/strategy.h"

#include "abi/point.h"
#include "search/plan.h"

#define MAX_PREEMPTIONS 3
#define DEFAULT_PREEMPTIONS 2 // so that a search without a budget ends
#define COST_TWO_COPIES 170
#define COST_WIDE 320
#define WIDE_LOOK_RUNS 40 // for a program that shows nothing elsewhere
// A change of scope starts the program, and so its set-up, again.
#define COST_CHANGE 20
#define DRAWS_A_SCOPE 256

struct stage {
	struct sect_scope scope;
	struct plan *plan;
	int cost;
	unsigned taken;
};

struct strategy {
	struct session *session;
	const struct search_opts *opts;
	struct coverage *coverage;
	struct target_matcher *target_matcher;
	struct stage stages[3], *current, *two, *wide; // the last two may be NULL
	unsigned n_stages;
	unsigned drawn; // runs of a random policy
	uint32_t length; // for PCT
	bool has_baseline;
};

static bool has_budget(const struct search_opts *opts)
{
	return (opts->max_runs || opts->max_seconds) && !opts->conflicts_only;
}

static struct stage *add_stage(struct strategy *strategy, struct sect_scope scope, int cost)
{
	const struct search_opts *opts = strategy->opts;
	const struct plan_opts plan_opts = {
		.coverage = strategy->coverage,
		.target_matcher = strategy->target_matcher,
		.around = strategy->n_stages ? NULL : opts->around,
		.max_preemptions = opts->limit_preemptions ? opts->max_preemptions
				   : has_budget(opts)      ? MAX_PREEMPTIONS
							   : DEFAULT_PREEMPTIONS,
		.widen = !opts->conflicts_only,
		.every_conflict = opts->observe,
	};
	struct stage *stage = &strategy->stages[strategy->n_stages++];

	*stage = (struct stage){ scope, plan_create(&plan_opts), cost };
	return stage;
}

struct strategy *strategy_create(struct session *session, const struct search_opts *opts,
				 const struct scopes *scopes, struct coverage *coverage,
				 struct target_matcher *target_matcher)
{
	struct strategy *new = g_new(struct strategy, 1);
	struct sect_scope wide = scopes->one;

	*new = (struct strategy){ session, opts, coverage, target_matcher };
	new->current = add_stage(new, scopes->one, 0);
	if (scopes->has_two)
		new->two = add_stage(new, scopes->two, COST_TWO_COPIES);
	wide.flags |= SECT_SCOPE_WIDE;
	if (!opts->keep_scope && !opts->conflicts_only && wide.flags != scopes->one.flags)
		new->wide = add_stage(new, wide, COST_WIDE);
	return new;
}

void strategy_destroy(struct strategy *strategy)
{
	for (unsigned i = 0; strategy && i < strategy->n_stages; i++)
		plan_destroy(strategy->stages[i].plan);
	g_free(strategy);
}

static int stage_cost(struct strategy *strategy, struct stage *stage)
{
	int cost = plan_next_cost(stage->plan), extra = stage->cost;

	if (stage == strategy->wide) {
		g_autofree char *unreached = target_matcher_unreached(strategy->target_matcher);

		// The aimed-at code may be in a page fault, a fork or an exit.
		if (unreached)
			extra = PLAN_PREEMPTION_COST;
		if ((unreached || !strategy->coverage->shared) ? stage->taken >= WIDE_LOOK_RUNS
							       : !has_budget(strategy->opts))
			return PLAN_EXHAUSTED;
	}
	if (cost == PLAN_EXHAUSTED)
		return cost;
	return (extra ? MAX(cost, 0) + extra : cost) +
	       (stage == strategy->current ? 0 : COST_CHANGE);
}

static struct stage *cheapest_stage(struct strategy *strategy, bool idle)
{
	int least = PLAN_EXHAUSTED;
	struct stage *best = NULL;

	// What is under way will have more to suggest.
	if (!idle && plan_next_cost(strategy->current->plan) == PLAN_EXHAUSTED)
		return NULL;
	for (struct stage *stage = strategy->stages; stage < strategy->stages + strategy->n_stages;
	     stage++) {
		int cost = stage_cost(strategy, stage);

		if (cost < least) {
			least = cost;
			best = stage;
		}
	}
	return best;
}

static void draw(struct strategy *strategy, enum sect_policy policy, struct trial *ret)
{
	bool second_turn = strategy->two && strategy->drawn / DRAWS_A_SCOPE % 2;

	*ret = (struct trial){ session_job(strategy->session, NULL, strategy->session->stateful),
			       rules_new() };
	ret->job.scope = (second_turn ? strategy->two : strategy->stages)->scope;
	ret->job.policy = policy;
	ret->job.seed = sect_mix(strategy->opts->seed, strategy->drawn);
	// Depth 2 is one preemption and depth 3 is two, which covers nearly all known races.
	ret->job.pct_depth = 2 + strategy->drawn++ % 2;
	ret->job.pct_length = strategy->length;
}

void strategy_baseline(struct strategy *strategy, struct trial *ret)
{
	*ret = (struct trial){ session_job(strategy->session, NULL, false),
			       plan_take(strategy->stages[0].plan), strategy->stages[0].plan };
}

bool strategy_next(struct strategy *strategy, bool idle, struct trial *ret)
{
	const struct search_opts *opts = strategy->opts;

	if (opts->policy != SECT_POLICY_RULES) {
		draw(strategy, opts->policy, ret);
		return true;
	}

	struct stage *stage = cheapest_stage(strategy, idle);

	if (stage) {
		GArray *rules = plan_take(stage->plan);

		*ret = (struct trial){ session_job(strategy->session, rules,
						   strategy->session->stateful),
				       rules, stage->plan };
		ret->job.scope = stage->scope;
		strategy->current = stage;
		stage->taken++;
	} else if ((idle || strategy->drawn) && has_budget(opts) && strategy->coverage->shared &&
		   !opts->limit_preemptions) {
		draw(strategy, strategy->drawn % 4 < 2 ? SECT_POLICY_POS : SECT_POLICY_PCT, ret);
	}
	return ret->rules;
}

// PCT's steps are the points at which it has a choice. In the default order the last thread to
// run has none, so count on to the end of the calls that had begun or could have.
static uint32_t contended_length(const struct run *run)
{
	uint32_t count = 0, length = 0;
	unsigned last = SECT_NO_THREAD;
	bool began = false;

	for (const struct sect_event *event = run->events; event < run->events + run->n_events;
	     event++) {
		if (!event_is_switchable(event) ||
		    run->threads[event->thread].kind != SECT_THREAD_TASK)
			continue;
		began |= event->flags & SECT_CONTENDED;
		count += began;
		if (event->flags & SECT_CONTENDED)
			last = SECT_NO_THREAD;
		else if (began && last == SECT_NO_THREAD)
			last = event->thread;
		if (began && (last == SECT_NO_THREAD || last == event->thread))
			length = count;
	}
	return length;
}

void strategy_learn(struct strategy *strategy, const struct trial *trial, struct run *run)
{
	g_autoptr(GArray) reversals = reversals_find(run);
	bool shared = strategy->coverage->shared;

	coverage_add(strategy->coverage, run, reversals);
	// Any two threads share their plumbing.
	if (strategy->wide && trial->plan == strategy->wide->plan)
		strategy->coverage->shared = shared;
	target_matcher_watch(strategy->target_matcher, run);
	if (!strategy->has_baseline)
		strategy->length = contended_length(run);
	strategy->has_baseline = true;
	if (trial->plan && strategy->opts->policy == SECT_POLICY_RULES)
		plan_learn(trial->plan, run, reversals);
}

bool strategy_exhausted(const struct strategy *strategy)
{
	return strategy->opts->policy == SECT_POLICY_RULES && strategy->has_baseline &&
	       plan_used_up_conflicts(strategy->stages[0].plan);
}
