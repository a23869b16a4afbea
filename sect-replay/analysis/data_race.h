// SPDX-License-Identifier: GPL-2.0-or-later
// Data races as such, whether or not anything crashes.
//
// One thread stands parked just before an access while another makes a conflicting one. At that
// moment either could go first, so nothing orders them. It is a data race if at least one of them
// is plain, and neither is exempt (analysis/marking.h).
#pragma once

#include "analysis/race.h"

struct symtab;

#define DATA_RACE_TITLE "KCSAN: data-race in "

/** Whether one access of @race is plain, and neither is exempt. */
bool data_race_is_unmarked(struct symtab *st, const struct run *run, const struct race *race);

/** A new GArray of the struct race that @run shows. @second is the access that stood parked. */
GArray *data_races_find(struct symtab *st, const struct run *run);

/** "KCSAN: data-race in f / g", as KCSAN would title it. */
char *data_race_title(struct symtab *st, const struct run *run, const struct race *race);

/** Whether @run shows the data race called @title, or any if that is NULL. @ret may be NULL. */
bool data_race_shows(struct symtab *st, const struct run *run, const char *title, struct race *ret);

/** For search_opts.observe, with the session's symtab as the context: the first one's title. */
void data_race_observe(void *symtab, const struct run *run, char **title);

struct sought_race {
	struct symtab *symtab;
	const char *title; // or NULL, and then no run shows it
};
/** The same, with a struct sought_race: its title, if @run shows it and has no other. */
void data_race_observe_sought(void *sought, const struct run *run, char **title);
