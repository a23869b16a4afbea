// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/data_race.h"

#include "analysis/marking.h"
#include "analysis/window.h"

static bool is_shared_access(const struct sect_event *event)
{
	return (event->kind == SECT_READ || event->kind == SECT_WRITE) &&
	       !(event->flags & SECT_PER_CPU);
}

bool data_race_is_unmarked(struct symtab *st, const struct run *run, const struct race *race)
{
	enum marking first = access_marking(st, run, race->first);

	if (first == MARKING_EXEMPT)
		return false;

	enum marking second = access_marking(st, run, race->second);

	return second != MARKING_EXEMPT && (first == MARKING_PLAIN || second == MARKING_PLAIN);
}

static void find_at_switch(struct symtab *st, const struct run *run, const struct sect_switch *sw,
			   GArray *races)
{
	size_t resumed = thread_next_event(run, sw->at.thread, sw->index);

	if (resumed >= run->n_events || run->events[resumed].key != sw->at.key)
		return;

	const struct sect_event *parked = &run->events[resumed];
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (size_t i = sw->index; i < resumed; i++) {
		const struct sect_event *event = &run->events[i];
		struct race race = { i, resumed };

		if (is_shared_access(event) && events_conflict(event, parked) &&
		    g_hash_table_add(seen, GUINT_TO_POINTER(event->pc)) &&
		    data_race_is_unmarked(st, run, &race))
			g_array_append_val(races, race);
	}
}

GArray *data_races_find(struct symtab *st, const struct run *run)
{
	GArray *races = g_array_new(false, false, sizeof(struct race));

	for (size_t i = 0; i < run->n_switches; i++) {
		if (run->switches[i].reason == SECT_SWITCH_PREEMPT &&
		    is_shared_access(&run->switches[i].at))
			find_at_switch(st, run, &run->switches[i], races);
	}
	return races;
}

// KCSAN knows symbols only, so it names the function that the access was inlined into.
static const char *real_function(struct symtab *st, const struct sect_event *event)
{
	const struct inline_chain *chain = symtab_locate_call(st, text_address(event->pc));

	return chain->frames[chain->n_frames - 1].function;
}

char *data_race_title(struct symtab *st, const struct run *run, const struct race *race)
{
	const char *a = real_function(st, &run->events[race->first]);
	const char *b = real_function(st, &run->events[race->second]);
	bool in_order = strcmp(a, b) <= 0;

	return g_strdup_printf(DATA_RACE_TITLE "%s / %s", in_order ? a : b, in_order ? b : a);
}

bool data_race_shows(struct symtab *st, const struct run *run, const char *title, struct race *ret)
{
	g_autoptr(GArray) races = data_races_find(st, run);

	array_each(struct race, race, races) {
		g_autofree char *own = data_race_title(st, run, race);

		if (title && !streq(own, title))
			continue;
		if (ret)
			*ret = *race;
		return true;
	}
	return false;
}

void data_race_observe(void *symtab, const struct run *run, char **title)
{
	struct race race;

	if (data_race_shows(symtab, run, NULL, &race))
		*title = data_race_title(symtab, run, &race);
}

void data_race_observe_sought(void *context, const struct run *run, char **title)
{
	const struct sought_race *sought = context;

	if (!*title && sought->title && data_race_shows(sought->symtab, run, sought->title, NULL))
		*title = g_strdup(sought->title);
}
