// SPDX-License-Identifier: GPL-2.0-or-later
// Moving one switch of a run along its thread: where it can go, and the rules that put it there.
#pragma once

#include "analysis/lockset.h"
#include "analysis/race.h"

#define NO_EVENT UINT32_MAX

/** The index of @thread's first event at or after @from; the number of events if it has none. */
static inline size_t thread_next_event(const struct run *run, unsigned thread, size_t from)
{
	while (from < run->n_events && run->events[from].thread != thread)
		from++;
	return MIN(from, run->n_events);
}

/** Whether two accesses share a byte, and are not both reads. */
static inline bool events_conflict(const struct sect_event *a, const struct sect_event *b)
{
	return event_is_access(a) && event_is_access(b) &&
	       (a->kind != SECT_READ || b->kind != SECT_READ) &&
	       (a->addr - b->addr < b->size || b->addr - a->addr < a->size);
}

/** The index in @other of event @index of @run, or NO_EVENT. */
uint32_t event_find_again(const struct run *run, uint32_t index, const struct run *other);

/** A thread leaves the CPU, others run, and it may come back. All bounds are indexes of events. */
struct window {
	const struct run *run;
	const struct locksets *locks;
	const struct sect_switch *sw;
	const struct sect_rule *rule; // that parks the thread, or NULL if it left by itself
	uint32_t begin; // the thread's previous preemption, which this one cannot pass
	uint32_t resumed; // the thread's next event
	uint32_t end; // its next preemption, or the failure
	// It may resume only because the other thread sleeps with a lock, and soon block on that
	// lock. The other thread then goes on between these two, which are otherwise both 0.
	uint32_t blocked, granted;
};

/** @rules (NULL for none) and the rest must outlive the result. */
struct window window_of(const struct run *run, const struct locksets *locks, const GArray *rules,
			const struct sect_switch *sw);

/**
 * The event to park the window's thread at, so that its access in @race and the other one change
 * places. That is outside any lock that the other thread would wait for. NO_EVENT if there is
 * none; after the switch that means not to park it at all.
 */
uint32_t window_cut(const struct window *window, const struct race *race);

/** Likewise on the other side of that access, where the two keep their order. */
uint32_t window_beside(const struct window *window, const struct race *race);

/** New @rules that keep the thread parked for as long as it was before @granted. */
GArray *window_rules_held(const struct window *window, const GArray *rules);

/** New @rules, with the switch moved to @at for the sake of @race, or dropped if @at is NULL. */
GArray *window_rules(const struct window *window, const GArray *rules, const struct race *race,
		     const struct sect_event *at);

/**
 * New rules under which event @second of @run should precede event @first, which is in another
 * thread, and as little else as possible changes. NULL if no switch can do that. The threads may
 * take other paths or block: race_order() says what came of it.
 */
GArray *race_flip_rules(const struct run *run, const GArray *rules, uint32_t first,
			uint32_t second);

enum race_order {
	RACE_ORDER_SAME,
	RACE_ORDER_FLIPPED, // @second came first; @first followed, or never happened
	RACE_ORDER_UNKNOWN, // @second did not happen, or no longer touches the same memory
};

/** The order in which events @first and @second of @run happened in @other. */
enum race_order race_order(const struct run *run, uint32_t first, uint32_t second,
			   const struct run *other);
