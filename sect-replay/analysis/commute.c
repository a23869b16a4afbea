// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/commute.h"

#include "analysis/window.h"
#include "util/key_set.h"

struct pause {
	const struct run *run;
	const struct sect_switch *sw;
	uint32_t resumed;
	GHashTable *conflicting; // the thread's events that conflict with one in the meantime
	GHashTable *locks; // that were asked for in the meantime
};

static bool is_meanwhile(const struct pause *pause, uint32_t index)
{
	return index >= pause->sw->index && index < pause->resumed;
}

// User memory is not logged, and what orders threads depends on more than an address.
static bool commutes(const struct pause *pause, uint32_t index)
{
	const struct sect_event *event = &pause->run->events[index];

	if (event->thread != pause->sw->at.thread || key_set_has(pause->conflicting, index + 1))
		return false;
	if (event->kind == SECT_LOCK || event->kind == SECT_ACQUIRED || event->kind == SECT_UNLOCK)
		return !key_set_has(pause->locks, event->addr);
	return event->kind == SECT_ALLOC || (event->kind <= SECT_FREE && event->addr);
}

// A section holds up a grace period or a CPU, so a point in one is not like a point outside.
static void add_if_alike(const struct pause *pause, uint32_t index, GArray *points)
{
	const struct sect_event *event = &pause->run->events[index];

	if (event->thread == pause->sw->at.thread && event->kind <= SECT_LEAVE &&
	    !((event->flags ^ pause->sw->at.flags) & (SECT_ATOMIC | SECT_IN_RCU)))
		g_array_append_val(points, index);
}

GArray *commuting_points(const struct run *run, const GArray *backtracks,
			 const struct sect_switch *sw)
{
	g_autoptr(GHashTable) conflicting = key_set_new(), locks = key_set_new();
	const struct pause pause = { run, sw, thread_next_event(run, sw->at.thread, sw->index),
				     conflicting, locks };
	GArray *points = g_array_new(FALSE, FALSE, sizeof(uint32_t));

	if (pause.resumed == run->n_events)
		return points;
	for (const struct sect_event *event = &run->events[sw->index];
	     event < &run->events[pause.resumed]; event++) {
		if (event->kind == SECT_WAKE && event->value == sw->at.thread)
			return points;
		if (event->kind == SECT_LOCK && event->addr)
			key_set_add(locks, event->addr);
	}
	array_each(struct backtrack, backtrack, backtracks) {
		const struct conflict *conflict = &backtrack->conflict;

		if (is_meanwhile(&pause, conflict->second))
			key_set_add(conflicting, conflict->first + 1);
		else if (is_meanwhile(&pause, conflict->first))
			key_set_add(conflicting, conflict->second + 1);
	}
	for (uint32_t i = sw->index; i-- && commutes(&pause, i);)
		add_if_alike(&pause, i, points);
	for (uint32_t i = pause.resumed; i + 1 < run->n_events && commutes(&pause, i); i++)
		add_if_alike(&pause, i + 1, points);
	return points;
}
