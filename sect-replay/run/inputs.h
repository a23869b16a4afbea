// SPDX-License-Identifier: GPL-2.0-or-later
// From the files that a user names to a struct program. Nothing that is loaded runs on the host.
#pragma once

#include "run/program.h"

/** The program, its files and its disks together: what the guest's job area holds. */
#define PROGRAM_MAX_BYTES (760u << 20)

/** What goes with a program. The lists end with NULL, and any member may be NULL or 0. */
struct program_inputs {
	char **args; // after argv[0]
	char **files; // "HOST:GUEST", each a file or a folder; "HOST" alone keeps its absolute path
	char **disks; // images; the first is /sect/disk0 in the guest, and so on
	char *rootfs; // a folder or a tar archive, laid over the guest's root
	char *cmdline;
	char *cflags; // more words for the compiler of C source, quoted as for a shell
	unsigned memory_mib; // 0 for the default, raised to fit the files
	char **descriptions; // of system calls, for a syzkaller program: see syz_table_load()
};

/**
 * Load the program at @path, which is told by its contents: C source, an x86-64 binary, a script, a
 * syzkaller program or a fuzzer's log. Without a root file system, what it needs is taken from the
 * host (see userland.h). @inputs may be NULL.
 */
struct sr_error *program_load_with(const char *path, const struct program_inputs *inputs,
				   struct program **ret);

static inline struct sr_error *program_load(const char *path, struct program **ret)
{
	return program_load_with(path, NULL, ret);
}

/** Give @program, which need not have a binary, its arguments, files and settings. */
struct sr_error *program_add_inputs(struct program *program, const struct program_inputs *inputs);
