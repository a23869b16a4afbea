// SPDX-License-Identifier: GPL-2.0-or-later
// The options that say what the guest is given beside a program.
#pragma once

#include "run/inputs.h"

/** Declare as `g_auto(program_opts) opts = { 0 };`. */
typedef struct program_opts {
	struct program_inputs inputs;
	char *memory;
	GOptionEntry entries[9];
} program_opts;
void program_opts_clear(struct program_opts *opts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(program_opts, program_opts_clear)

/** For struct args_spec. They live as long as @opts does. */
const GOptionEntry *program_opts_entries(struct program_opts *opts);
struct sr_error *program_opts_load(const struct program_opts *opts, const char *path, char **args,
				   struct program **ret);

/** The entry for --syzkaller, which holds for the whole command, as SECT_SYZKALLER does. */
#define SYZKALLER_OPTION                                                 \
	{ "syzkaller",                                                   \
	  0,                                                             \
	  G_OPTION_FLAG_FILENAME,                                        \
	  G_OPTION_ARG_CALLBACK,                                         \
	  program_opts_take_syzkaller,                                   \
	  "Let this syzkaller build convert what we cannot run exactly", \
	  "DIR" }
gboolean program_opts_take_syzkaller(const char *option, const char *dir, void *data,
				     GError **gerr);
