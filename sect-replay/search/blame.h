// SPDX-License-Identifier: GPL-2.0-or-later
// Which accesses a failure is to be blamed on, found by experiment.
#pragma once

#include "search/session.h"

/** Two conflicting accesses, as indexes of events in the order in which they happened. */
struct race {
	uint32_t first, second;
	// A run that had the two in the other order, and was otherwise as near as possible, did
	// not fail; and if one is a read, it is not known to have got the same value there.
	bool confirmed;
};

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
