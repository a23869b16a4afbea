// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/blocked.h"

#include "analysis/history.h"

static const struct sect_event *holding(const struct locksets *locks, const struct run *run,
					const struct sect_event *event, uint64_t lock)
{
	if (event->addr == lock && (event->kind == SECT_ACQUIRED || event->kind == SECT_UNLOCK))
		return event->kind == SECT_ACQUIRED ? event : NULL;

	const struct held_lock *held = locks_find(locksets_at(locks, event - run->events), lock);

	return held ? held->acquired : NULL;
}

// A thread that wakes in a call without points logs nothing, but a switch shows that it ran.
static bool runs_again(const struct run *run, const struct sect_event *block)
{
	for (size_t i = 0; i < run->n_switches; i++) {
		if (run->switches[i].to == block->thread &&
		    run->switches[i].index > (size_t)(block - run->events))
			return true;
	}
	return false;
}

GArray *blocked_find(const struct run *run, const struct locksets *locks)
{
	GArray *found = g_array_new(false, false, sizeof(struct blocked));
	g_autofree const struct sect_event **last =
		g_new0(const struct sect_event *, run->n_threads);
	size_t end = MIN(run->failed_at, run->n_events);

	for (size_t i = 0; i < end; i++)
		last[run->events[i].thread] = &run->events[i];
	for (size_t i = 0; i < end; i++) {
		const struct sect_event *event = &run->events[i];

		if (event->kind != SECT_BLOCK || event != last[event->thread] ||
		    runs_again(run, event))
			continue;

		struct blocked blocked = { history_request(run, event) };

		for (size_t t = 0; event->addr && t < run->n_threads && !blocked.holder; t++)
			blocked.holder = last[t] ? holding(locks, run, last[t], event->addr) : NULL;
		g_array_append_val(found, blocked);
	}
	return found;
}

struct walk {
	const struct locksets *locks;
	const struct run *run;
	const GArray *blocked;
	bool *seen; // by thread
	GArray *path;
};

// Readers share a lock, so one wait can lead to several threads.
static bool leads_to(struct walk *walk, const struct blocked *from, const struct blocked *goal)
{
	if (from->at->kind != SECT_LOCK || walk->seen[from->at->thread])
		return false;
	walk->seen[from->at->thread] = true;
	array_each(const struct blocked, next, walk->blocked) {
		struct blocked link = { from->at,
					holding(walk->locks, walk->run, next->at, from->at->addr) };

		if (link.holder && (next == goal || leads_to(walk, next, goal))) {
			g_array_prepend_val(walk->path, link);
			return true;
		}
	}
	return false;
}

GArray *blocked_cycle(const struct run *run, const struct locksets *locks, const GArray *blocked)
{
	GArray *path = g_array_new(false, false, sizeof(struct blocked));

	array_each(const struct blocked, first, blocked) {
		g_autofree bool *seen = g_new0(bool, run->n_threads);

		if (leads_to(&(struct walk){ locks, run, blocked, seen, path }, first, first))
			break;
	}
	return path;
}
