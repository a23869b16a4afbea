// SPDX-License-Identifier: GPL-2.0-or-later
#include "minimize/first_use.h"

#include "analysis/describe.h"
#include "analysis/window.h"

#define MAX_EARLIER_USES 8

static void add_earlier_uses(const struct window *window, const GArray *rules,
			     const struct sect_event *freed, GPtrArray *schedules)
{
	const struct sect_event *parked = &window->sw->at;

	for (size_t i = window->sw->index;
	     i-- > window->begin && schedules->len < MAX_EARLIER_USES;) {
		const struct sect_event *use = &window->run->events[i];

		if (use->thread == parked->thread && use->call == parked->call &&
		    event_is_switchable(use) && events_conflict(use, freed))
			g_ptr_array_insert(schedules, 0, window_rules(window, rules, NULL, use));
	}
}

GPtrArray *first_use_schedules(const struct run *run, const GArray *rules)
{
	GPtrArray *schedules = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	const struct sect_event *fault = run_faulting_access(run);
	const struct sect_event *freed = fault ? event_release(run, fault) : NULL;

	for (size_t i = 0; freed && i < run->n_switches; i++) {
		struct window window = window_of(run, NULL, rules, &run->switches[i]);
		size_t freed_at = event_position(run, freed);

		if (window.rule && window.sw->at.thread == fault->thread &&
		    window.sw->index <= freed_at && freed_at < window.resumed)
			add_earlier_uses(&window, rules, freed, schedules);
	}
	return schedules;
}
