// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/weight.h"

#define COST_LOCK 4 // the two only ask for one lock
#define COST_TIMED 6
#define COST_LOOSE_GUARD 10 // what the thread relies on, it read some conflicts ago
#define COST_COUNTER 14 // both write, as to a reference count
#define COST_SILENT 20 // the write changes nothing
#define COST_UNGUARDED 22 // the thread has read nothing that the other changes
#define COST_WORK_PARTNER 25
#define COST_INTERRUPT_PARTNER 45
#define COST_OVERTAKING 50 // while the program has calls that are meant to race
#define COST_ONE_PLUMBING 15 // one side is in an exit, a fork or the like
#define COST_LEADING 60
#define COST_SET_UP 60
#define COST_NOT_LAST_USE 60
#define COST_UNSURE 90
#define COST_UNPUBLISHED 110 // the other thread would not find the object
#define COST_KERNEL_ALONE 120 // neither side is the program's
#define COST_COMMON_LOCK 130 // the other thread would only block at the lock's entry
#define COST_ALL_PLUMBING 140
#define GAIN_FREE 10
#define RECENT_CONFLICTS 16
#define COMING_CONFLICTS 256

static enum sect_thread_kind kind_of(const struct run *run, uint32_t index)
{
	return run->threads[run->events[index].thread].kind;
}

struct scales scales_for(const struct run *run, const GArray *reversals,
			 struct target_matcher *target_matcher)
{
	struct scales scales = { run, (const struct reversal *)(void *)reversals->data,
				 reversals->len, target_matcher };

	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (!event->thread || event->kind != SECT_ENTER ||
		    kind_of(run, i) != SECT_THREAD_TASK)
			continue;
		if (!scales.threads_end)
			scales.threads_begin = run->threads[event->thread].born;
		scales.threads_end = i;
	}
	array_each(struct reversal, reversal, reversals)
		scales.has_likely |= reversal->reach == REACH_READY &&
				     kind_of(run, reversal->conflict.first) == SECT_THREAD_TASK &&
				     kind_of(run, reversal->conflict.second) == SECT_THREAD_TASK;
	return scales;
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
		    earlier->conflict.flags & CONFLICT_UNPUBLISHED ||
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
static bool is_set_up(const struct scales *scales, uint32_t index)
{
	return scales->threads_end && !scales->run->events[index].thread &&
	       (index < scales->threads_begin || index > scales->threads_end);
}

static bool is_plumbing(const struct run *run, uint32_t index)
{
	uint32_t call = run->events[index].call;

	return call != SECT_NO_CALL && run->calls[call].flags & SECT_CALL_THREAD_SETUP;
}

static struct weight weigh_threads(const struct scales *scales, const struct reversal *reversal)
{
	const struct conflict *conflict = &reversal->conflict;
	enum sect_thread_kind a = kind_of(scales->run, conflict->first),
			      b = kind_of(scales->run, conflict->second);
	int kernel = MAX(a, b) == SECT_THREAD_WORK ? COST_WORK_PARTNER : COST_INTERRUPT_PARTNER;
	int plumbing = is_plumbing(scales->run, conflict->first) +
		       is_plumbing(scales->run, conflict->second);

	// Any two threads meet there.
	if (plumbing == 2)
		return (struct weight){ COST_ALL_PLUMBING, .odds = ODDS_REMOTE };
	if (reversal->reach == REACH_UNSURE)
		return (struct weight){ COST_UNSURE, .odds = ODDS_REMOTE };
	if (MIN(a, b) != SECT_THREAD_TASK)
		return (struct weight){ COST_KERNEL_ALONE, .odds = ODDS_REMOTE };
	if (MAX(a, b) != SECT_THREAD_TASK &&
	    (is_set_up(scales, conflict->first) || is_set_up(scales, conflict->second)))
		return (struct weight){ kernel + COST_SET_UP, .odds = ODDS_REMOTE };
	if (MAX(a, b) != SECT_THREAD_TASK)
		return (struct weight){ kernel, .odds = ODDS_KERNEL };
	if (reversal->reach == REACH_TIMED && scales->has_likely)
		return (struct weight){ COST_OVERTAKING, .odds = ODDS_OVERTAKING };
	return (struct weight){ plumbing * COST_ONE_PLUMBING, .odds = ODDS_LIKELY };
}

static int access_cost(const struct run *run, const struct conflict *conflict)
{
	const struct sect_event *a = &run->events[conflict->first],
				*b = &run->events[conflict->second];

	if (conflict->flags & CONFLICT_COMMON_LOCK)
		return COST_COMMON_LOCK;
	if (conflict->flags & CONFLICT_UNPUBLISHED)
		return COST_UNPUBLISHED;
	if (b->kind == SECT_FREE)
		return -GAIN_FREE;
	if (a->kind == SECT_LOCK)
		return COST_LOCK;
	if (a->kind == SECT_WRITE && b->kind == SECT_WRITE)
		return COST_COUNTER;
	return a->kind == SECT_READ && !invalidates(run, conflict) ? COST_SILENT : 0;
}

// If a callback or a work item can free an object before one use, it can before the call's last.
static bool precedes_last_use(const struct scales *scales, unsigned index)
{
	const struct run *run = scales->run;
	const struct conflict *conflict = &scales->reversals[index].conflict;

	if (run->events[conflict->second].kind != SECT_FREE ||
	    kind_of(run, conflict->second) == SECT_THREAD_TASK)
		return false;
	for (unsigned i = index + 1; i < MIN(scales->n_reversals, index + COMING_CONFLICTS); i++) {
		const struct reversal *later = &scales->reversals[i];

		if (later->reach != REACH_NONE && later->conflict.second == conflict->second &&
		    run->events[later->conflict.first].call == run->events[conflict->first].call)
			return true;
	}
	return false;
}

struct weight scales_weigh(const struct scales *scales, unsigned index)
{
	const struct run *run = scales->run;
	const struct reversal *reversal = &scales->reversals[index];
	const struct conflict *conflict = &reversal->conflict;
	struct weight weight = weigh_threads(scales, reversal);
	unsigned nearness =
		2 * target_matcher_score(scales->target_matcher, run, &run->events[conflict->first])
				.nearness +
		target_matcher_score(scales->target_matcher, run, &run->events[conflict->second])
			.nearness;

	weight.conflict += access_cost(run, conflict) + (reversal->rule.hold_ms ? COST_TIMED : 0) -
			   (int)nearness / 2;
	if (precedes_last_use(scales, index))
		weight.conflict += COST_NOT_LAST_USE;
	weight.window = window_cost(run, scales->reversals, reversal);
	weight.leads = weight.window == COST_LEADING;
	return weight;
}
