// SPDX-License-Identifier: GPL-2.0-or-later
// Which crashes the user's paths hold, and which files belong to each.
#pragma once

#include "triage/crash_file.h"

/** Folders within folders, below a path that the user named. */
#define CRASH_MAX_DEPTH 16

struct crash_file {
	enum crash_file_kind kind;
	char *path;
};

typedef struct crash {
	char *name; // of its folder, or of its first file
	char *path; // likewise; absolute
	char *id; // tells it from others of the same name, and is safe as a file's name
	GArray *files; // struct crash_file, by kind
	char *error; // why its folder cannot be listed, or NULL
} crash;

/**
 * The crashes in @paths, easy ones first, as a GPtrArray that owns them. Each path is a work
 * folder, a crash folder, a folder of those or of loose files, or a loose file. The folder @skip
 * is not looked into. Only a path that does not exist is an error.
 */
struct sr_error *crashes_find(char *const *paths, const char *skip, GPtrArray **ret);

/** Changes when the crash's files do; with @title_only, only when its title file does, if any. */
char *crash_digest(const struct crash *crash, bool title_only);

/** Its shard, from 0. That depends only on its name, so every machine agrees. */
unsigned crash_shard(const struct crash *crash, unsigned shards);

/** The sorted names in the folder @path, less hidden ones. */
struct sr_error *folder_list(const char *path, char ***ret);

/** The crash that has @report, and @logs (NULL-terminated, or NULL). */
struct crash *crash_of_files(const char *report, char *const *logs);
typedef struct crash crash;
void crash_free(struct crash *crash);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(crash, crash_free)
