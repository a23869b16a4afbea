// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/plan.h"

#include "abi/point.h"
#include "search/queue.h"
#include "search/weight.h"

#define COST_FIRST (-1000)
#define COST_AROUND (-200)
#define COST_START_ORDER 12 // a switch that is no preemption
#define COST_LATE_START_ORDER 70 // one that follows a preemption
#define COST_NO_CONFLICT 135
#define COST_LONG_SHOT_PREFIX 60
#define GAIN_NEW_CODE 45 // the run that suggests it went where none had before
#define GAIN_PAUSE 300
#define AROUND_POINTS 48
#define WIDE_VISITS 3

struct plan {
	struct plan_opts opts;
	struct queue *queue;
	GHashTable *code; // every pc that has run
	GHashTable *likely; // the keys of points that a likely conflict has suggested
	unsigned lessons;
};

// One run, while its suggestions are made.
struct lesson {
	struct plan *plan;
	const struct run *run;
	GArray *rules; // of its decided switches
	GArray *steps; // struct decision, for each of those
	bool new_code;
	struct scales scales;
};

struct decision {
	const struct sect_switch *sw;
	unsigned preemptions; // up to and including it
};

struct plan *plan_create(const struct plan_opts *opts)
{
	struct plan *new = g_new(struct plan, 1);

	*new = (struct plan){ *opts, queue_create(opts->coverage), g_hash_table_new(NULL, NULL),
			      g_hash_table_new(NULL, NULL) };
	queue_add(new->queue, &(struct suggestion){ .cost = COST_FIRST });
	for (unsigned i = 0; opts->around && i < opts->around->len; i++)
		g_hash_table_add(
			new->likely,
			GSIZE_TO_POINTER(g_array_index(opts->around, struct sect_rule, i).key));
	if (opts->around)
		queue_add(new->queue, &(struct suggestion){ .prefix = (GArray *)opts->around,
							    .n_prefix = opts->around->len,
							    .cost = COST_FIRST + 1 });
	return new;
}

void plan_destroy(struct plan *plan)
{
	if (!plan)
		return;
	queue_destroy(plan->queue);
	g_hash_table_unref(plan->code);
	g_hash_table_unref(plan->likely);
	g_free(plan);
}

int plan_next_cost(struct plan *plan)
{
	return queue_next_cost(plan->queue);
}

GArray *plan_take(struct plan *plan)
{
	return queue_take(plan->queue);
}

bool plan_used_up_conflicts(const struct plan *plan)
{
	return !queue_essentials(plan->queue);
}

// Each try in a group makes the next there dearer, so that no one group uses up the budget. Likely
// conflicts are grouped by call; the long shots of each sort are all one group.
static uint64_t group_of(const struct run *run, const struct sect_event *event, enum odds odds,
			 unsigned preemptions)
{
	if (odds != ODDS_LIKELY || event->call == SECT_NO_CALL)
		return sect_mix(odds, preemptions);
	return sect_mix(run->threads[event->thread].name,
			run->calls[event->call].nr << 8 | preemptions);
}

// Suggest the run's switches before event @point, and then @suggestion's rule there.
static void suggest(const struct lesson *lesson, uint32_t point, enum odds odds,
		    struct suggestion suggestion)
{
	struct plan *plan = lesson->plan;
	const struct sect_event *event = &lesson->run->events[point];
	const struct sect_switch park = { .at = *event, .reason = SECT_SWITCH_PREEMPT };
	bool preempts = run_is_preemption(lesson->run, &park), long_shot_prefix = false;
	unsigned n = 0, preemptions = 0;

	array_each(struct decision, decision, lesson->steps) {
		if (decision->sw->index > point)
			break;
		// Switching straight back would undo the switch that led here.
		if (decision->sw->at.key == event->key ||
		    (decision->sw->index == point && decision->sw->reason == SECT_SWITCH_PREEMPT &&
		     suggestion.rule.to == lesson->run->threads[decision->sw->at.thread].name))
			return;
		long_shot_prefix |= !g_hash_table_contains(plan->likely,
							   GSIZE_TO_POINTER(decision->sw->at.key));
		preemptions = decision->preemptions;
		n++;
	}
	if (!preempts && preemptions)
		suggestion.cost += COST_LATE_START_ORDER;
	preemptions += preempts;
	if (preemptions > plan->opts.max_preemptions)
		return;
	if (odds == ODDS_LIKELY)
		g_hash_table_add(plan->likely, GSIZE_TO_POINTER(event->key));
	if (long_shot_prefix) {
		suggestion.cost += COST_LONG_SHOT_PREFIX;
		odds = MAX(odds, ODDS_KERNEL);
	}
	suggestion.prefix = lesson->rules;
	suggestion.n_prefix = n;
	suggestion.rule.key = event->key;
	suggestion.site = event_site(lesson->run, event);
	suggestion.group = group_of(lesson->run, event, odds, preemptions);
	suggestion.essential &= preemptions <= 1 && !long_shot_prefix;
	suggestion.cost += (int)(preemptions * PLAN_PREEMPTION_COST +
				 (n + 1 - preemptions) * COST_START_ORDER);
	if (lesson->new_code && n == lesson->steps->len && preemptions > 1)
		suggestion.cost -= GAIN_NEW_CODE;
	queue_add(plan->queue, &suggestion);
}

// The entry of the call that event @point is in, if a thread can be parked there; else NO_POINT.
static uint32_t entry_of(const struct run *run, uint32_t point)
{
	uint32_t call = run->events[point].call,
		 entry = call == SECT_NO_CALL ? NO_POINT : run->calls[call].begin;

	return entry < run->n_events && run->events[entry].kind == SECT_ENTER &&
			       event_is_switchable(&run->events[entry])
		       ? entry
		       : NO_POINT;
}

static void suggest_reversals(const struct lesson *lesson, const GArray *reversals)
{
	const struct plan_opts *opts = &lesson->plan->opts;

	// Last first: a window that opens before a call's last check is closed by that check.
	for (unsigned i = reversals->len; i--;) {
		const struct reversal *reversal = &g_array_index(reversals, struct reversal, i);

		if (reversal->reach == REACH_NONE)
			continue;

		struct weight weight = scales_weigh(&lesson->scales, i);
		uint32_t entry = entry_of(lesson->run, reversal->point);
		struct suggestion suggestion = {
			.rule = reversal->rule,
			.pair = conflict_pair(lesson->run, &reversal->conflict),
			.cost = weight.conflict,
			.essential = reversal->reach != REACH_UNSURE,
		};

		// Parking at a call's first conflict orders things as parking at its entry does.
		if (weight.leads && weight.odds <= ODDS_OVERTAKING && entry != NO_POINT)
			suggest(lesson, entry, weight.odds, suggestion);
		suggestion.cost += opts->every_conflict ? 0 : weight.window;
		suggest(lesson, reversal->point, weight.odds, suggestion);
	}
}

// Points where no conflict is known: each start order, the user's pauses, and at last all others.
static void suggest_points(const struct lesson *lesson)
{
	const struct plan_opts *opts = &lesson->plan->opts;
	const struct run *run = lesson->run;
	uint32_t timed_hold_ms = run_has_timeouts(run) ? HOLD_PAST_TIMEOUT_MS : 0;

	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];
		bool contended = event->flags & SECT_CONTENDED,
		     is_task = run->threads[event->thread].kind == SECT_THREAD_TASK;

		if (!event_is_switchable(event) || event->nth >= WIDE_VISITS)
			continue;

		struct suggestion suggestion = { .rule.hold_ms = contended ? 0 : timed_hold_ms };

		if (event->kind == SECT_ENTER && contended && is_task && !lesson->rules->len &&
		    !lesson->scales.has_likely)
			suggest(lesson, i, ODDS_LIKELY, (struct suggestion){ 0 });
		if (!opts->widen)
			continue;

		struct target_score score = target_matcher_score(opts->target_matcher, run, event);

		if (score.pause) {
			int cost = -GAIN_PAUSE - (int)score.nearness;

			suggest(lesson, i, ODDS_LIKELY,
				(struct suggestion){ .rule = suggestion.rule, .cost = cost });
			suggest(lesson, i, ODDS_LIKELY,
				(struct suggestion){ .rule.hold_ms = HOLD_PAST_EXIT_MS,
						     .cost = cost + PLAN_PREEMPTION_COST / 2 });
		} else if ((contended || timed_hold_ms) && is_task &&
			   !(event->flags & SECT_OWN_STACK)) {
			suggestion.cost = COST_NO_CONFLICT - (int)score.nearness;
			suggest(lesson, i, ODDS_BLIND, suggestion);
		}
	}
}

// Move one rule of the given schedule along its thread from event @from, nearest points first.
static void slide(struct plan *plan, const struct run *run, unsigned which, size_t from,
		  int direction)
{
	g_autoptr(GArray) others =
		g_array_remove_index(g_array_copy((GArray *)plan->opts.around), which);
	struct suggestion suggestion = {
		.prefix = others,
		.n_prefix = others->len,
		.rule = g_array_index(plan->opts.around, struct sect_rule, which),
		.cost = COST_AROUND,
	};

	for (size_t i = from + direction;
	     i < run->n_events && suggestion.cost < COST_AROUND + AROUND_POINTS; i += direction) {
		const struct sect_event *event = &run->events[i];

		if (event->thread != run->events[from].thread || !event_is_switchable(event))
			continue;
		suggestion.rule.key = event->key;
		suggestion.cost++;
		queue_add(plan->queue, &suggestion);
	}
}

static void suggest_slides(struct plan *plan, const struct run *run)
{
	const GArray *around = plan->opts.around;

	for (unsigned which = 0; which < MIN(around->len, AROUND_POINTS); which++) {
		for (size_t i = 0; i < run->n_events; i++) {
			if (run->events[i].key !=
				    g_array_index(around, struct sect_rule, which).key ||
			    !event_is_switchable(&run->events[i]))
				continue;
			slide(plan, run, which, i, -1);
			slide(plan, run, which, i, 1);
		}
	}
}

static bool note_code(struct plan *plan, const struct run *run)
{
	bool is_new = false;

	for (size_t i = 0; i < run->n_events; i++)
		if (run->threads[run->events[i].thread].kind == SECT_THREAD_TASK)
			is_new |= g_hash_table_add(plan->code, GUINT_TO_POINTER(run->events[i].pc));
	return is_new;
}

void plan_learn(struct plan *plan, const struct run *run, const GArray *reversals)
{
	g_autoptr(GArray) made = run_schedule(run);
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct decision));
	const struct lesson lesson = { plan,
				       run,
				       made,
				       steps,
				       note_code(plan, run),
				       scales_for(run, reversals, plan->opts.target_matcher) };
	unsigned preemptions = 0;

	for (const struct sect_switch *sw = run->switches; sw < run->switches + run->n_switches;
	     sw++) {
		preemptions += run_is_preemption(run, sw);
		if (sw->decided)
			g_array_append_vals(steps, &(struct decision){ sw, preemptions }, 1);
	}
	// After its switch a thread may take another path, so the default order's is used as well.
	if (plan->opts.around && plan->lessons++ < 2)
		suggest_slides(plan, run);
	suggest_reversals(&lesson, reversals);
	if (!preemptions)
		suggest_points(&lesson);
}
