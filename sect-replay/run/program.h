// SPDX-License-Identifier: GPL-2.0-or-later
// A program and everything else that the guest is given. It only ever runs in the guest.
#pragma once

#include "abi/job.h"
#include "util/base.h"

enum program_kind {
	PROGRAM_C,
	PROGRAM_BINARY,
	PROGRAM_SYZ,
	PROGRAM_SCRIPT,
};

enum guest_file_type {
	GUEST_FILE,
	GUEST_DIRECTORY,
	GUEST_SYMLINK, // @data is the target
	GUEST_DISK, // a private copy becomes the next loop device, and @path links to that
};

struct guest_file {
	char *path; // absolute
	enum guest_file_type type;
	uint32_t mode;
	GBytes *data;
	char *origin; // the host path that it came from, for messages; or NULL
};

/** Reference-counted, and not to be changed once it has run. */
typedef struct program {
	enum program_kind kind;
	char *name; // the file's name, without its folder
	GBytes *source; // as text; NULL if the user gave @binary
	GBytes *binary; // what the guest executes, as /sect/program, in a new empty folder
	char **args; // after argv[0]; never NULL
	GPtrArray *files; // struct guest_file, created in this order
	char *cmdline; // added to the kernel's command line; or NULL
	unsigned memory_mib; // 0 for the default
} program;

/** A program with no binary, arguments or files yet. */
struct program *program_new(enum program_kind kind, const char *name);
struct program *program_ref(struct program *program);
void program_unref(struct program *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(program, program_unref)

/** Add a file, which takes its own reference to @data. */
struct guest_file *program_add_file(struct program *program, const char *path,
				    enum guest_file_type type, uint32_t mode, GBytes *data);

/** Raise the guest's memory, if need be, so that it holds the files that @program has now. */
void program_fit_memory(struct program *program);
/** Add all that the guest gets of @program to @sum. */
void program_digest(const struct program *program, GChecksum *sum);
