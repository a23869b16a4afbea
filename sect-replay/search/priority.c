// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/priority.h"

#define COST_SEEN 70 // a run has shown the same segment
#define COST_NO_EFFECT 30
#define COST_NO_WINDOW 40
#define COST_NO_STALE_READ 12
#define COST_UNPUBLISHED 100 // the other thread would not find the object
#define GAIN_FREE 10
#define COST_A_TRY 6
#define RECENT_POINTS 16

static bool is_task(const struct run *run, uint32_t index)
{
	return run->threads[run->events[index].thread].kind == SECT_THREAD_TASK;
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
	return p;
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

// A race window needs two ends. The likeliest opens just after a read that the other thread makes
// stale: a check before its use, or the first of two reads that should agree.
static int window_cost(const struct priorities *p, unsigned index)
{
	const struct run *run = p->run;
	const struct backtrack *all = (const void *)p->backtracks->data, *own = &all[index];
	const struct sect_event *first = &run->events[own->conflict.first];
	uint32_t point = own->point, points = 0;
	int cost = COST_NO_WINDOW;

	for (const struct backtrack *earlier = own; earlier-- > all && points < RECENT_POINTS;) {
		const struct conflict *conflict = &earlier->conflict;

		if (first->call == SECT_NO_CALL || conflict->first < run->calls[first->call].begin)
			break;
		if (run->events[conflict->first].call != first->call ||
		    conflict->first >= (own->splits_section ? own->conflict.first : own->point) ||
		    conflict->flags & CONFLICT_UNPUBLISHED || earlier->reach == REACH_ORDERED ||
		    run->events[conflict->second].thread !=
			    run->events[own->conflict.second].thread ||
		    !has_effect(p, conflict))
			continue;
		points += earlier->point != point;
		point = earlier->point;
		if (points <= 1 && run->events[conflict->first].kind == SECT_READ)
			return 0;
		cost = COST_NO_STALE_READ;
	}
	// The pointer came from somewhere, even if no conflict shows from where.
	return run->events[own->conflict.second].kind == SECT_FREE ? MIN(cost, COST_NO_STALE_READ)
								   : cost;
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
	struct priority priority = { -(int)nearness / 2, window_cost(p, index),
				     !backtrack->blocks && has_effect(p, conflict) };

	// A call that would only overtake the last one by a timeout is no racer either.
	bystanders += !bystanders && backtrack->reach == REACH_TIMED && p->has_racers;
	priority.conflict += (int)bystanders * COST_BYSTANDER +
			     (priority.has_effect ? 0 : COST_NO_EFFECT) +
			     (conflict->flags & CONFLICT_UNPUBLISHED ? COST_UNPUBLISHED : 0) -
			     (b->kind == SECT_FREE ? GAIN_FREE : 0);
	return priority;
}

int priority_of_history(bool segment_was_seen, unsigned tries_at_site, unsigned tries_in_group)
{
	return (int)(segment_was_seen * COST_SEEN + MIN(tries_at_site * COST_A_TRY, COST_SEEN) +
		     tries_in_group);
}
