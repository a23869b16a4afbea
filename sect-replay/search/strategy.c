// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/strategy.h"

#include "abi/point.h"
#include "search/plan.h"

#define DEFAULT_BOUND 1
#define DEEPEST_WITH_BUDGET 3
#define DRAWS_A_SCOPE 256

struct strategy {
	struct session *session;
	const struct search_opts *opts;
	struct coverage *coverage;
	struct target_matcher *targets;
	struct sect_scope scopes[STAGES];
	struct plan_opts plan_opts;
	struct plan *plan;
	unsigned drawn; // runs of a random policy
	uint32_t length; // for PCT
	bool has_baseline;
	// Deeper runs may suggest more schedules within the bound, which can show nothing new.
	bool was_exhausted;
};

static struct plan_opts choose_plan(const struct search_opts *opts, const struct scopes *scopes)
{
	bool has_budget = opts->max_runs || opts->max_seconds;
	bool widens = !opts->keep_scope && !opts->conflicts_only;
	unsigned bound = opts->limit_preemptions ? opts->max_preemptions : opts->bound ?: DEFAULT_BOUND;

	return (struct plan_opts){
		.around = opts->around,
		.has_stage[STAGE_TWO_COPIES] = scopes->has_two,
		// To undo a call that is too long for the log takes an exit that is as long.
		.has_stage[STAGE_THREAD_SETUP] = widens && !(scopes->one.flags & SECT_SCOPE_WIDE) &&
						 !SECT_SCOPE_SLOT(scopes->one.flags, 0),
		.bound = bound,
		.max_preemptions = opts->limit_preemptions ? bound
				   : has_budget && !opts->conflicts_only
					   ? MAX(bound + 1, DEEPEST_WITH_BUDGET)
					   : bound + 1,
		.go_on = has_budget,
		.blind = has_budget && !opts->conflicts_only,
		.two_cpus = opts->two_cpus || scopes->one.flags & SECT_SCOPE_TWO_CPUS,
		.every_conflict = opts->observe,
	};
}

struct strategy *strategy_create(struct session *session, const struct search_opts *opts,
				 const struct scopes *scopes, struct coverage *coverage,
				 struct target_matcher *targets)
{
	struct strategy *new = g_new(struct strategy, 1);

	*new = (struct strategy){ session,
				  opts,
				  coverage,
				  targets,
				  { scopes->one, scopes->two, scopes->one },
				  choose_plan(opts, scopes) };
	new->scopes[STAGE_THREAD_SETUP].flags |= SECT_SCOPE_WIDE;
	new->plan_opts.two_cpus &= session_has_second_cpu(session);
	new->plan_opts.coverage = coverage;
	new->plan_opts.targets = targets;
	new->plan = plan_create(&new->plan_opts);
	coverage->has_two_cpus = opts->policy == SECT_POLICY_RULES
					 ? new->plan_opts.two_cpus
					 : scopes->one.flags & SECT_SCOPE_TWO_CPUS;
	return new;
}

void strategy_destroy(struct strategy *strategy)
{
	if (strategy)
		plan_destroy(strategy->plan);
	g_free(strategy);
}

struct queue *strategy_queue(struct strategy *strategy)
{
	return plan_queue(strategy->plan);
}

static void draw(struct strategy *strategy, enum sect_policy policy, struct trial *ret)
{
	bool second_turn = strategy->plan_opts.has_stage[STAGE_TWO_COPIES] &&
			   strategy->drawn / DRAWS_A_SCOPE % 2;

	*ret = (struct trial){ session_job(strategy->session, NULL, strategy->session->stateful),
			       rules_new() };
	ret->job.scope = strategy->scopes[second_turn ? STAGE_TWO_COPIES : STAGE_MAIN];
	ret->job.policy = policy;
	ret->job.seed = sect_mix(strategy->opts->seed, strategy->drawn);
	// Depth 2 is one preemption and depth 3 is two, which covers nearly all known races.
	ret->job.pct_depth = 2 + strategy->drawn++ % 2;
	ret->job.pct_length = strategy->length;
}

static void take(struct strategy *strategy, struct trial *ret)
{
	struct queue_item *item = queue_take(strategy_queue(strategy));
	const struct candidate *candidate = &item->candidate;
	GArray *rules = candidate_rules(candidate);

	*ret = (struct trial){ session_job(strategy->session, rules,
					   strategy->session->stateful || candidate->fresh),
			       rules, item };
	ret->job.scope = strategy->scopes[candidate->stage];
	ret->job.scope.flags |= candidate->two_cpus ? SECT_SCOPE_TWO_CPUS : 0;
}

void strategy_baseline(struct strategy *strategy, struct trial *ret)
{
	take(strategy, ret);
}

bool strategy_next(struct strategy *strategy, bool idle, struct trial *ret)
{
	const struct search_opts *opts = strategy->opts;

	if (opts->policy != SECT_POLICY_RULES) {
		draw(strategy, opts->policy, ret);
		return true;
	}

	const struct queue_item *next = queue_peek(strategy_queue(strategy));
	bool is_required = next && next->required;

	// What is under way may require more.
	if (!is_required && !idle && !strategy->was_exhausted)
		return false;
	strategy->was_exhausted |= !is_required;
	if (is_required || (next && strategy->plan_opts.go_on))
		take(strategy, ret);
	else if ((idle || strategy->drawn) && strategy->plan_opts.blind &&
		 !opts->limit_preemptions && coverage_count(strategy->coverage).shared)
		draw(strategy, strategy->drawn % 4 < 2 ? SECT_POLICY_POS : SECT_POLICY_PCT, ret);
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

void strategy_learn(struct strategy *strategy, struct trial *trial, struct run *run)
{
	enum stage stage = trial->item ? trial->item->candidate.stage : STAGE_MAIN;
	g_autoptr(order) order = order_create(run);
	g_autoptr(GArray) backtracks =
		stage_find_backtracks(stage, run, order, strategy->coverage->internals);

	coverage_add(strategy->coverage, run, backtracks);
	target_matcher_watch(strategy->targets, run);
	if (!strategy->has_baseline)
		strategy->length = contended_length(run);
	strategy->has_baseline = true;
	if (trial->item && strategy->opts->policy == SECT_POLICY_RULES)
		plan_learn(strategy->plan, g_steal_pointer(&trial->item),
			   &(struct analysed_run){ run, order, backtracks });
}

void strategy_release(struct strategy *strategy, struct trial *trial)
{
	if (trial->item)
		queue_return(strategy_queue(strategy), g_steal_pointer(&trial->item));
	g_clear_pointer(&trial->rules, g_array_unref);
}

void strategy_conclude(struct strategy *strategy, struct search_result *result)
{
	if (strategy->opts->policy != SECT_POLICY_RULES)
		return;

	const struct queue_counts left = queue_count(strategy_queue(strategy));
	const struct plan_opts *plan = &strategy->plan_opts;

	result->dropped = left.dropped;
	result->exhausted = !left.dropped && (strategy->was_exhausted || !left.required);
	result->waiting = result->exhausted ? 0 : left.required;
	result->bound = plan->bound;
	if (result->exhausted && left.fewest_preemptions > plan->bound)
		result->bound = MIN(left.fewest_preemptions - 1, plan->max_preemptions);
}
