// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/plan.h"

#include "abi/point.h"
#include "search/queue.h"

// What makes a schedule more or less promising than another with as many preemptions.
#define COST_START_ORDER 12 // a switch that is no preemption
#define COST_LOCK 14 // the two only ask for one lock
#define COST_UNRELATED 16 // the parked thread has not touched this object before
#define COST_SILENT 20 // the write changes nothing
#define COST_KERNEL_PARTNER 10
#define COST_TIMED 6
#define COST_INTERRUPT_PARTNER 30
#define COST_COMMON_LOCK 130 // the other thread would only block at the lock's entry
#define COST_UNSURE 90
#define COST_LEADING 60 // the first conflict of a call: much like parking at its entry
#define COST_NO_CONFLICT 135
#define COST_FIRST (-1000)
#define COST_AROUND (-200)
#define GAIN_FREE 14
#define GAIN_NEW_CODE 45 // the run that suggests it went where none had before
#define GAIN_PAUSE 300
#define AROUND_POINTS 48
#define WIDE_VISITS 3
#define OBJECT_BYTES 512 // accesses nearer than this are taken to be to one object
#define RECENT_CONFLICTS 16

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
		if (step->sw->at.key == event->key)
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
	suggestion.essential &= preemptions <= 1;
	suggestion.cost += (int)(preemptions * PLAN_PREEMPTION_COST +
				 (n + 1 - preemptions) * COST_START_ORDER);
	if (lesson->new_code && n == lesson->steps->len && preemptions > 1)
		suggestion.cost -= GAIN_NEW_CODE;
	queue_add(lesson->plan->queue, &suggestion);
}

// A window needs two ends. The likeliest are two accesses to one object, with the other thread's
// between them: a check and its use, or two reads that should agree.
static int window_cost(const struct run *run, const struct reversal *start,
		       const struct reversal *reversal)
{
	const struct sect_event *first = &run->events[reversal->conflict.first];
	const struct sect_event *second = &run->events[reversal->conflict.second];
	bool leads = true;
	int distinct = 0;

	for (const struct reversal *earlier = reversal;
	     earlier-- > start && distinct < RECENT_CONFLICTS;) {
		const struct sect_event *event = &run->events[earlier->conflict.first];

		distinct += earlier->conflict.first != earlier[1].conflict.first;
		if (event->call != first->call || earlier->point == reversal->point ||
		    run->events[earlier->conflict.second].thread != second->thread)
			continue;
		leads = false;
		if (event->kind != SECT_LOCK &&
		    event->addr - first->addr + OBJECT_BYTES < 2 * OBJECT_BYTES)
			return 0;
	}
	return leads && distinct < RECENT_CONFLICTS && second->kind != SECT_FREE ? COST_LEADING
										 : COST_UNRELATED;
}

static int conflict_cost(const struct lesson *lesson, const struct reversal *reversal)
{
	const struct run *run = lesson->run;
	const struct sect_event *a = &run->events[reversal->conflict.first],
				*b = &run->events[reversal->conflict.second];
	enum sect_thread_kind kind =
		MAX(run->threads[a->thread].kind, run->threads[b->thread].kind);
	int cost = reversal->reach == REACH_UNSURE  ? COST_UNSURE
		   : reversal->reach == REACH_TIMED ? COST_TIMED
						    : 0;

	if (reversal->conflict.flags & CONFLICT_COMMON_LOCK)
		cost += COST_COMMON_LOCK;
	if (kind != SECT_THREAD_TASK)
		cost += kind == SECT_THREAD_WORK ? COST_KERNEL_PARTNER : COST_INTERRUPT_PARTNER;
	if (b->kind == SECT_FREE)
		cost -= GAIN_FREE;
	else if (a->kind == SECT_LOCK)
		cost += COST_LOCK;
	else if (a->flags & b->flags & SECT_HAS_VALUE && b->kind == SECT_WRITE &&
		 a->addr == b->addr && a->kind == SECT_READ && a->value == b->value)
		cost += COST_SILENT;

	struct sights *sights = lesson->plan->opts.sights;

	return cost - (int)(2 * sights_score(sights, run, a).nearness +
			    sights_score(sights, run, b).nearness) /
			      2;
}

static void suggest_reversals(const struct lesson *lesson, const GArray *reversals)
{
	const struct run *run = lesson->run;
	const struct reversal *start = (const struct reversal *)(void *)reversals->data;

	array_each(struct reversal, reversal, reversals) {
		if (reversal->reach == REACH_NONE)
			continue;

		const struct sect_event *point = &run->events[reversal->point];
		uint32_t entry =
			point->call == SECT_NO_CALL ? NO_POINT : run->calls[point->call].begin;
		struct suggestion suggestion = {
			.rule = reversal->rule,
			.pair = conflict_pair(run, &reversal->conflict),
			.cost = conflict_cost(lesson, reversal),
			.essential = reversal->reach != REACH_UNSURE,
		};
		int window = window_cost(run, start, reversal);

		if (window == COST_LEADING && entry < run->n_events &&
		    run->events[entry].kind == SECT_ENTER &&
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

		if (event->kind == SECT_ENTER && contended && is_task && !lesson->rules->len)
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
	const struct lesson lesson = { plan, run, made, steps, note_code(plan, run) };
	unsigned preemptions = 0;

	for (const struct sect_switch *sw = run->switches; sw < run->switches + run->n_switches;
	     sw++) {
		preemptions += run_is_preemption(run, sw);
		if (sw->decided)
			g_array_append_vals(steps, &(struct step){ sw, preemptions }, 1);
	}
	// After its switch a thread may take another path, so the default order's is used as well.
	if (plan->opts.around && plan->lessons++ < 2)
		suggest_slides(plan, run);
	suggest_reversals(&lesson, reversals);
	if (!preemptions)
		suggest_points(&lesson);
}
