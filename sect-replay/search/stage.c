// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/stage.h"

// What follows a call's return is paging, such as the copies that a fork makes of libc's data.
static bool is_thread_setup(const struct run *run, const struct sect_event *event)
{
	const struct sect_call *call =
		event->call == SECT_NO_CALL ? NULL : &run->calls[event->call];

	return call && (call->flags & SECT_CALL_THREAD_SETUP ||
			(call->flags & SECT_CALL_DONE && event - run->events >= call->end));
}

static unsigned root_of(const struct run *run, unsigned thread)
{
	while (run->threads[thread].parent != SECT_NO_THREAD)
		thread = run->threads[thread].parent;
	return thread;
}

// For each call, its first event that takes the last reference to what other threads have held.
// The rest of an exit tears the process down, which has to wait for all its threads.
static uint32_t *find_teardowns(const struct run *run, struct internals *internals)
{
	g_autoptr(GHashTable) last_updater = g_hash_table_new(NULL, NULL);
	uint32_t *teardowns = memset(g_new(uint32_t, run->n_calls + 1), 0xff,
				     (run->n_calls + 1) * sizeof(uint32_t));

	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];
		void *count = GSIZE_TO_POINTER(event->addr),
		     *self = GUINT_TO_POINTER(event->thread + 1);

		if (!is_thread_setup(run, event) || !event_is_atomic_update(internals, event))
			continue;

		void *other = g_hash_table_lookup(last_updater, count);

		if (!event->value && other && other != self)
			teardowns[event->call] = MIN(teardowns[event->call], i);
		g_hash_table_insert(last_updater, count, self);
	}
	return teardowns;
}

static bool meets_thread_setup(const struct run *run, const struct conflict *conflict,
			       const uint32_t *teardowns)
{
	const struct sect_event *a = &run->events[conflict->first],
				*b = &run->events[conflict->second];
	uint32_t setup = is_thread_setup(run, a) ? conflict->first : conflict->second;

	return is_thread_setup(run, a) != is_thread_setup(run, b) &&
	       (setup < teardowns[run->events[setup].call] ||
		run->threads[a->thread].process != run->threads[b->thread].process);
}

GArray *stage_find_backtracks(enum stage stage, const struct run *run, const struct order *order,
			      struct internals *internals)
{
	GArray *all = backtracks_find(run, order, internals);

	if (stage == STAGE_MAIN)
		return all;

	g_autofree uint32_t *teardowns = find_teardowns(run, internals);
	unsigned kept = 0;

	array_each(struct backtrack, backtrack, all) {
		const struct conflict *conflict = &backtrack->conflict;
		unsigned a = run->events[conflict->first].thread,
			 b = run->events[conflict->second].thread;

		if (run->threads[a].kind == SECT_THREAD_TASK &&
		    run->threads[b].kind == SECT_THREAD_TASK &&
		    (stage == STAGE_TWO_COPIES ? root_of(run, a) != root_of(run, b)
					       : meets_thread_setup(run, conflict, teardowns)) &&
		    !conflict_is_counting(run, internals, conflict))
			g_array_index(all, struct backtrack, kept++) = *backtrack;
	}
	return g_array_set_size(all, kept);
}
