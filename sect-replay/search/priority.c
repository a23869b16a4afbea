// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/priority.h"

#define COST_SEEN 70 // a run has shown the same segment
#define COST_NO_EFFECT 30
#define COST_NO_WINDOW 40
#define COST_NO_STALE_READ 12
#define COST_UNPUBLISHED 100 // the other thread would not find the object
#define COST_SYNCHRONISED 20 // it is no data race
#define GAIN_FREE 10
#define COST_A_TRY 6

static bool is_task(const struct run *run, uint32_t index)
{
	return run->threads[run->events[index].thread].kind == SECT_THREAD_TASK;
}

static bool has_effect(const struct priorities *p, const struct conflict *conflict)
{
	const struct sect_event *a = &p->run->events[conflict->first],
				*b = &p->run->events[conflict->second];
	bool same_value = a->flags & b->flags & SECT_HAS_VALUE && a->addr == b->addr &&
			  a->size == b->size && a->value == b->value;

	if (a->kind == SECT_FREE || b->kind == SECT_FREE)
		return true;
	if (!event_is_access(a) || conflict_is_counting(p->run, p->internals, conflict))
		return false;
	return b->kind == SECT_READ || !same_value;
}

// The conflicts with an effect that one call has had with one other thread, at one point.
struct opening {
	uint32_t point;
	int cost; // of a window that opens there
};

struct openings {
	struct opening last, before;
};

// A race window needs two ends. The likeliest opens just after a read that the other thread makes
// stale: a check before its use, or the first of two reads that should agree.
static int *find_window_costs(const struct priorities *p)
{
	const struct run *run = p->run;
	g_autoptr(GHashTable) by_partners = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	int *costs = g_new(int, p->backtracks->len);

	for (unsigned i = 0; i < p->backtracks->len; i++) {
		const struct backtrack *own = &g_array_index(p->backtracks, struct backtrack, i);
		const struct sect_event *a = &run->events[own->conflict.first],
					*b = &run->events[own->conflict.second];
		void *key = GSIZE_TO_POINTER((uint64_t)a->call << 16 | b->thread);
		struct openings *seen = g_hash_table_lookup(by_partners, key);

		if (!seen) {
			seen = g_new(struct openings, 1);
			seen->last = seen->before = (struct opening){ NO_POINT, COST_NO_WINDOW };
			g_hash_table_insert(by_partners, key, seen);
		}
		costs[i] = (own->point == seen->last.point && !own->splits_section ? seen->before
										   : seen->last)
				   .cost;
		// The pointer came from somewhere, even if no conflict shows from where.
		if (b->kind == SECT_FREE)
			costs[i] = MIN(costs[i], COST_NO_STALE_READ);
		if (own->reach == REACH_ORDERED || own->conflict.flags & CONFLICT_UNPUBLISHED ||
		    own->blocks || !has_effect(p, &own->conflict))
			continue;
		if (own->point != seen->last.point) {
			seen->before = seen->last;
			seen->last = (struct opening){ own->point, COST_NO_STALE_READ };
		}
		if (a->kind == SECT_READ)
			seen->last.cost = 0;
	}
	return costs;
}

struct priorities priorities_for(const struct run *run, const GArray *backtracks,
				 struct internals *internals, struct target_matcher *targets)
{
	struct priorities p = { run, backtracks, internals, targets };

	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (!event->thread || event->kind != SECT_ENTER || !is_task(run, i))
			continue;
		if (!p.threads_end)
			p.threads_begin = run->threads[event->thread].born;
		p.threads_end = i;
	}
	array_each(struct backtrack, backtrack, backtracks)
		p.has_racers |= backtrack->reach == REACH_READY &&
				is_task(run, backtrack->conflict.first) &&
				is_task(run, backtrack->conflict.second);
	p.window_costs = find_window_costs(&p);
	return p;
}

// Whether event @index is outside the calls that the program was written to race.
static bool is_bystander(const struct priorities *p, uint32_t index)
{
	const struct sect_event *event = &p->run->events[index];

	return !is_task(p->run, index) ||
	       (event->call != SECT_NO_CALL &&
		p->run->calls[event->call].flags & SECT_CALL_THREAD_SETUP) ||
	       (p->threads_end && !event->thread &&
		(index < p->threads_begin ||
		 (event->call != SECT_NO_CALL && index > p->threads_end &&
		  p->run->calls[event->call].begin > p->threads_end)));
}

struct priority priority_of(const struct priorities *p, unsigned index)
{
	const struct run *run = p->run;
	const struct backtrack *backtrack = &g_array_index(p->backtracks, struct backtrack, index);
	const struct conflict *conflict = &backtrack->conflict;
	const struct sect_event *a = &run->events[conflict->first],
				*b = &run->events[conflict->second];
	unsigned bystanders = is_bystander(p, conflict->first) + is_bystander(p, conflict->second);
	unsigned nearness = 2 * target_matcher_score(p->targets, run, a).nearness +
			    target_matcher_score(p->targets, run, b).nearness;
	struct priority priority = { -(int)nearness / 2, p->window_costs[index] };
	bool matters = !backtrack->blocks && has_effect(p, conflict);

	priority.is_promising = matters && !(conflict->flags & CONFLICT_UNPUBLISHED) &&
				(is_task(run, conflict->first) || is_task(run, conflict->second));

	// A call that would only overtake the last one by a timeout is no racer either.
	bystanders += !bystanders && backtrack->reach == REACH_TIMED && p->has_racers;
	priority.conflict +=
		(int)bystanders * COST_BYSTANDER + (matters ? 0 : COST_NO_EFFECT) +
		(conflict->flags & CONFLICT_COMMON_LOCK || event_is_atomic_update(p->internals, a)
			 ? COST_SYNCHRONISED
			 : 0) +
		(conflict->flags & CONFLICT_UNPUBLISHED ? COST_UNPUBLISHED : 0) -
		(b->kind == SECT_FREE ? GAIN_FREE : 0);
	return priority;
}

int priority_of_history(bool segment_was_seen, unsigned tries_at_site, unsigned tries_in_group)
{
	return (int)(segment_was_seen * COST_SEEN + MIN(tries_at_site * COST_A_TRY, COST_SEEN) +
		     tries_in_group);
}
