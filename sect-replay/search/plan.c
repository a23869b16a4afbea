// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/plan.h"

#include "abi/point.h"
#include "search/queue.h"

// What makes a schedule more or less promising than another with as many preemptions.
#define COST_START_ORDER 12 // a switch that is no preemption
#define COST_LOCK 4 // the two only ask for one lock
#define COST_COUNTER 14 // both write, as to a reference count
#define COST_LOOSE_GUARD 10 // what the thread relies on, it read some conflicts ago
#define COST_UNGUARDED 22 // it has read nothing that the other thread changes
#define COST_SILENT 20 // the write changes nothing
#define COST_TIMED 6
#define COST_WORK_PARTNER 25
#define COST_INTERRUPT_PARTNER 45
#define COST_SET_UP 60 // the program's threads have yet to start, or have ended
#define COST_KERNEL_ALONE 120 // neither side is the program's
#define COST_COMMON_LOCK 130 // the other thread would only block at the lock's entry
#define COST_UNSURE 90
#define COST_LEADING 60 // the first conflict of a call: much like parking at its entry
#define COST_NO_CONFLICT 135
#define COST_FIRST (-1000)
#define COST_AROUND (-200)
#define GAIN_FREE 10
#define GAIN_NEW_CODE 45 // the run that suggests it went where none had before
#define GAIN_PAUSE 300
#define AROUND_POINTS 48
#define WIDE_VISITS 3
#define RECENT_CONFLICTS 16
// Each try in a call makes the next there dearer, so that no one call uses up the budget.
#define CROWDING 1
#define CROWDING_WITH_KERNEL 4

struct plan {
	struct plan_opts opts;
	struct queue *queue;
	GHashTable *code; // every pc that has run
	unsigned lessons;
};

// One run, while its suggestions are made.
struct lesson {
	struct plan *plan;
	const struct run *run;
	GArray *rules; // of its decided switches
	GArray *steps; // struct step, for each of those
	bool new_code;
	uint32_t threads_begin, threads_end; // the events of tasks other than main; 0 without any
};

struct step {
	const struct sect_switch *sw;
	unsigned preemptions; // up to and including it
};

struct plan *plan_create(const struct plan_opts *opts)
{
	struct plan *new = g_new(struct plan, 1);

	*new = (struct plan){ *opts, queue_create(opts->coverage), g_hash_table_new(NULL, NULL) };
	queue_add(new->queue, &(struct suggestion){ .cost = COST_FIRST });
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

// Suggest the run's switches before event @point, and then @suggestion's rule there.
static void suggest(const struct lesson *lesson, uint32_t point, struct suggestion suggestion)
{
	const struct sect_event *event = &lesson->run->events[point];
	const struct sect_switch park = { .at = *event, .reason = SECT_SWITCH_PREEMPT };
	unsigned n = 0, preemptions = 0;

	array_each(struct step, step, lesson->steps) {
		if (step->sw->index > point)
			break;
		// Switching straight back would undo the switch that led here.
		if (step->sw->at.key == event->key ||
		    (step->sw->index == point && step->sw->reason == SECT_SWITCH_PREEMPT &&
		     suggestion.rule.to == lesson->run->threads[step->sw->at.thread].name))
			return;
		preemptions = step->preemptions;
		n++;
	}
	preemptions += run_is_preemption(lesson->run, &park);
	if (preemptions > lesson->plan->opts.max_preemptions)
		return;
	suggestion.prefix = lesson->rules;
	suggestion.n_prefix = n;
	suggestion.rule.key = event->key;
	suggestion.site = event_site(lesson->run, event);
	suggestion.group = sect_mix(
		sect_mix(event->call == SECT_NO_CALL ? 0 : lesson->run->calls[event->call].nr,
			 lesson->run->threads[event->thread].name),
		n << 8 | suggestion.crowding);
	suggestion.essential &= preemptions <= 1;
	suggestion.cost += (int)(preemptions * PLAN_PREEMPTION_COST +
				 (n + 1 - preemptions) * COST_START_ORDER);
	if (lesson->new_code && n == lesson->steps->len && preemptions > 1)
		suggestion.cost -= GAIN_NEW_CODE;
	queue_add(lesson->plan->queue, &suggestion);
}

// Whether the second side overwrites, or frees, what the first side read.
static bool invalidates(const struct run *run, const struct conflict *conflict)
{
	const struct sect_event *a = &run->events[conflict->first],
				*b = &run->events[conflict->second];
	bool silent = a->flags & b->flags & SECT_HAS_VALUE && a->addr == b->addr &&
		      a->size == b->size && a->value == b->value;

	return a->kind == SECT_READ && !silent;
}

// A window needs two ends. The likeliest opens just after a read that the other thread makes
// stale: a check before its use, or the first of two reads that should agree.
static int window_cost(const struct run *run, const struct reversal *start,
		       const struct reversal *reversal)
{
	const struct sect_event *first = &run->events[reversal->conflict.first];
	const struct sect_event *second = &run->events[reversal->conflict.second];
	uint32_t point = reversal->point;
	int points = 0;

	for (const struct reversal *earlier = reversal;
	     earlier-- > start && points < RECENT_CONFLICTS;) {
		const struct sect_event *event = &run->events[earlier->conflict.first];

		if (first->call == SECT_NO_CALL ||
		    earlier->conflict.first < run->calls[first->call].begin)
			break;
		if (event->call != first->call || earlier->point == reversal->point ||
		    run->events[earlier->conflict.second].thread != second->thread)
			continue;
		points += earlier->point != point;
		point = earlier->point;
		if (invalidates(run, &earlier->conflict))
			return points == 1 ? 0 : COST_LOOSE_GUARD;
	}
	return points || second->kind == SECT_FREE ? COST_UNGUARDED : COST_LEADING;
}

// Whether event @index is main()'s, before or after the threads that it is there to race.
static bool is_set_up(const struct lesson *lesson, uint32_t index)
{
	return lesson->threads_end && !lesson->run->events[index].thread &&
	       (index < lesson->threads_begin || index > lesson->threads_end);
}

static int kernel_cost(const struct lesson *lesson, const struct conflict *conflict)
{
	const struct run *run = lesson->run;
	enum sect_thread_kind a = run->threads[run->events[conflict->first].thread].kind;
	enum sect_thread_kind b = run->threads[run->events[conflict->second].thread].kind;

	if (MAX(a, b) == SECT_THREAD_TASK)
		return 0;
	if (MIN(a, b) != SECT_THREAD_TASK)
		return COST_KERNEL_ALONE;
	return (MAX(a, b) == SECT_THREAD_WORK ? COST_WORK_PARTNER : COST_INTERRUPT_PARTNER) +
	       (is_set_up(lesson, conflict->first) || is_set_up(lesson, conflict->second)
			? COST_SET_UP
			: 0);
}

static int conflict_cost(const struct lesson *lesson, const struct reversal *reversal)
{
	const struct run *run = lesson->run;
	const struct sect_event *a = &run->events[reversal->conflict.first],
				*b = &run->events[reversal->conflict.second];
	struct sights *sights = lesson->plan->opts.sights;
	int cost = reversal->reach == REACH_UNSURE ? COST_UNSURE
		   : reversal->rule.hold_ms        ? COST_TIMED
						   : 0;

	if (reversal->conflict.flags & CONFLICT_COMMON_LOCK)
		cost += COST_COMMON_LOCK;
	if (b->kind == SECT_FREE)
		cost -= GAIN_FREE;
	else if (a->kind == SECT_LOCK)
		cost += COST_LOCK;
	else if (a->kind == SECT_WRITE && b->kind == SECT_WRITE)
		cost += COST_COUNTER;
	else if (a->kind == SECT_READ && !invalidates(run, &reversal->conflict))
		cost += COST_SILENT;
	return cost - (int)(2 * sights_score(sights, run, a).nearness +
			    sights_score(sights, run, b).nearness) /
			      2;
}

static void suggest_reversals(const struct lesson *lesson, const GArray *reversals)
{
	const struct run *run = lesson->run;
	const struct reversal *start = (const struct reversal *)(void *)reversals->data;

	// Last first: a window that opens before a call's last check is closed by that check.
	for (const struct reversal *reversal = start + reversals->len;
	     reversals->len && reversal-- > start;) {
		if (reversal->reach == REACH_NONE)
			continue;

		const struct sect_event *point = &run->events[reversal->point];
		uint32_t entry =
			point->call == SECT_NO_CALL ? NO_POINT : run->calls[point->call].begin;
		int kernel = kernel_cost(lesson, &reversal->conflict);
		struct suggestion suggestion = {
			.rule = reversal->rule,
			.pair = conflict_pair(run, &reversal->conflict),
			.cost = conflict_cost(lesson, reversal) + kernel,
			.crowding = kernel ? CROWDING_WITH_KERNEL : CROWDING,
			.essential = reversal->reach != REACH_UNSURE,
		};
		int window = window_cost(run, start, reversal);

		if (window == COST_LEADING && !kernel && reversal->reach != REACH_UNSURE &&
		    entry < run->n_events && run->events[entry].kind == SECT_ENTER &&
		    event_is_switchable(&run->events[entry]))
			suggest(lesson, entry, suggestion);
		suggestion.cost += lesson->plan->opts.every_conflict ? 0 : window;
		suggest(lesson, reversal->point, suggestion);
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
		    !opts->coverage->shared)
			suggest(lesson, i, (struct suggestion){ .cost = COST_LEADING });
		if (!opts->widen)
			continue;

		struct aim_score score = sights_score(opts->sights, run, event);

		if (score.pause) {
			int cost = -GAIN_PAUSE - (int)score.nearness;

			suggest(lesson, i,
				(struct suggestion){ .rule = suggestion.rule, .cost = cost });
			suggest(lesson, i,
				(struct suggestion){ .rule.hold_ms = HOLD_PAST_EXIT_MS,
						     .cost = cost + COST_LEADING });
		} else if ((contended || timed_hold_ms) && is_task &&
			   !(event->flags & SECT_OWN_STACK)) {
			suggestion.cost = COST_NO_CONFLICT - (int)score.nearness;
			suggest(lesson, i, suggestion);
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
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
	struct lesson lesson = { plan, run, made, steps, note_code(plan, run) };
	unsigned preemptions = 0;

	for (const struct sect_switch *sw = run->switches; sw < run->switches + run->n_switches;
	     sw++) {
		preemptions += run_is_preemption(run, sw);
		if (sw->decided)
			g_array_append_vals(steps, &(struct step){ sw, preemptions }, 1);
	}
	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (event->thread && event->kind == SECT_ENTER &&
		    run->threads[event->thread].kind == SECT_THREAD_TASK) {
			lesson.threads_begin = lesson.threads_end
						       ? lesson.threads_begin
						       : run->threads[event->thread].born;
			lesson.threads_end = i;
		}
	}
	// After its switch a thread may take another path, so the default order's is used as well.
	if (plan->opts.around && plan->lessons++ < 2)
		suggest_slides(plan, run);
	suggest_reversals(&lesson, reversals);
	if (!preemptions)
		suggest_points(&lesson);
}
