// SPDX-License-Identifier: GPL-2.0-or-later
// A position in a run's log, and the commands that move it and show what is there. The `step`
// prompt and gdb's `sect` commands both speak this language.
#pragma once

#include "run/session.h"

typedef struct stepper {
	struct session *session;
	struct symtab *symtab;
	struct run *run;
	GArray *rules; // that @run enforced
	char *title; // of the failure, or NULL
	size_t failed_at; // its event; the number of events if it has none
	size_t at; // the current event
	bool moved; // by the last command, if only to where it was
	bool at_failure; // the last move was to the failure as such, and not to its event
	bool done; // the user has asked to leave
	GString *out; // what commands print, not yet escaped; the caller empties it

	/** What the `gdb` command calls, or NULL if it is not on offer. */
	struct sr_error *(*open_debugger)(struct stepper *stepper);

	// Made on first use.
	GArray *races;
	struct run *blamed; // @run, and with @races perhaps events that it never reached
	struct locksets *locks;
} stepper;

struct stepper_command {
	const char *name, *alias;
	const char *usage; // what follows the name
	const char *help;
	struct sr_error *(*run)(struct stepper *stepper, char **args);
	unsigned min_args, max_args;
	/** Add the words that can follow to @words, a set that owns them. May be NULL. */
	void (*complete)(struct stepper *stepper, GHashTable *words);
	bool repeats; // an empty line does it again
};

/** Start where the first racing call begins. @run is canonical; @session must outlive the result.
 */
struct sr_error *stepper_create(struct session *session, struct run *run, GArray *rules,
				struct stepper **ret);
/** Take the data race called @title for the failure, if the run shows it and has no other. */
void stepper_adopt_data_race(struct stepper *stepper, const char *title);
void stepper_destroy(struct stepper *stepper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stepper, stepper_destroy)

/** Perform one command. After an error the position is what it was. */
struct sr_error *stepper_execute(struct stepper *stepper, const char *line);
/** Whether an empty line should repeat @line. */
bool stepper_repeats(const char *line);
/** The sorted words that start with @prefix and can follow @before, the line up to that word. */
char **stepper_complete(struct stepper *stepper, const char *before, const char *prefix);

/** The struct race of the run, most to blame first. The first call takes some runs. */
struct sr_error *stepper_races(struct stepper *stepper, const GArray **ret);
/** Read a decimal number from @min to @max. @what names it in the error. */
struct sr_error *stepper_parse_number(const char *text, const char *what, uint64_t min,
				      uint64_t max, uint64_t *ret);
