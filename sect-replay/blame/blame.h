// SPDX-License-Identifier: GPL-2.0-or-later
// Which accesses a failure is to be blamed on, found by experiment.
#pragma once

#include "analysis/race.h"
#include "run/session.h"

/**
 * The races of @run, a failed canonical run, which @rules (minimal, for the best answer) enforce.
 * *@ret is a new GArray of struct race, most to blame first; it is empty if no two threads
 * conflict. Adds to *@runs. This takes some tens of runs, and a few seconds.
 */
struct sr_error *blame_races(struct session *session, const struct run *run, const GArray *rules,
			     GArray **ret, unsigned *runs);

/**
 * What to group and match races by: the same for the same race on any build, whichever side came
 * first. Such as "struct key.flags: key_revoke / key_validate".
 */
char *race_identity(struct symtab *st, const struct run *run, const struct race *race);
