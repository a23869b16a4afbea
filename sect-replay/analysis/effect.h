// SPDX-License-Identifier: GPL-2.0-or-later
// What the order of two racing accesses changes, from two runs that differ in little else.
#pragma once

#include "analysis/race.h"

struct symtab;

/** The gravest comes first. */
enum effect_kind {
	EFFECT_CRASH,
	EFFECT_RESULT, // of a call, or of the program
	EFFECT_PATH, // the code that one of the two calls goes through
	EFFECT_VALUE, // what the racing read gets
	EFFECT_KINDS,
};

/** "crash", "result", "path" or "value". */
const char *effect_kind_name(enum effect_kind kind);

struct effect {
	enum effect_kind kind;
	char *what; // such as "thread 2's fcntl returns"
	char *outcomes[2]; // with the race's first access first, and with its second first
};

/** An empty GArray of struct effect, which frees their texts. */
GArray *effects_new(void);
/** Add to @effects, which stays ordered by kind, unless it has one about @what. Takes the texts. */
void effects_add(GArray *effects, enum effect_kind kind, char *what, char *kept, char *flipped);

/**
 * Add what differs between @kept and @flipped: two runs that have the accesses of @race, which are
 * events of @run, in that order and in the other.
 */
void effects_compare(struct symtab *st, const struct run *run, const struct race *race,
		     const struct run *kept, const struct run *flipped, GArray *effects);
