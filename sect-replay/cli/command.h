// SPDX-License-Identifier: GPL-2.0-or-later
// What a command is, and the parsing of its arguments.
#pragma once

#include "util/base.h"

/** Exit statuses, made for `git bisect run`. */
enum exit_status {
	EXIT_CLEAN = 0,
	EXIT_FAILED = 1,
	EXIT_INCONCLUSIVE = 125,
	EXIT_ERROR = 128,
};

struct command {
	const char *name;
	const char *usage; // what follows the name, such as "TRACE [-- GDB-ARGS]"
	const char *summary; // one line, for the list of commands
	const char *description; // the end of --help
	/** @argv starts at the command's name. @status is preset to EXIT_CLEAN. */
	struct sr_error *(*run)(char **argv, enum exit_status *status);
};

/** A command line with its options taken out. */
typedef struct args {
	char **words;
	unsigned n_words;
	char **rest; // what followed "--"; never NULL
	bool json;
} args;
void args_clear(struct args *args);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(args, args_clear)

struct args_spec {
	const struct command *command;
	// Each ends with G_OPTION_ENTRY_NULL. Take text as G_OPTION_ARG_FILENAME, which keeps
	// bytes.
	const GOptionEntry *options[5];
	unsigned min_words, max_words;
	bool takes_rest; // else "--" only ends the options
};

/** Parse @argv. Adds --json and --help to every command; --help prints and exits. */
struct sr_error *args_parse(const struct args_spec *spec, char **argv, struct args *ret);
/**
 * Check, before any long work, the file that the option with the variable @output names, if it was
 * given. It must be writable, and be no file that another option or one of @words names. @words is
 * NULL for a command that may rewrite its operand.
 */
struct sr_error *args_check_output(const struct args_spec *spec, char *const *words,
				   char *const *output);
/** Once the inputs are loaded: @output, which may be NULL, must be no file that they led to. */
struct sr_error *args_check_unread(const char *output);
