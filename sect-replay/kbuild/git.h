// SPDX-License-Identifier: GPL-2.0-or-later
// Questions to git about the user's tree. None of them writes to it, not even to its index.
#pragma once

#include "util/proc.h"

/** Whether @dir is the top of a git work tree, or a bare repository. */
bool git_is_repository(const char *dir);
/** Run git with @args in @dir. @ret gets stdout, which may hold NULs. Failure is SR_ERR_INPUT. */
struct sr_error *git_run(const char *dir, const char *const *args, GString **ret);
/** As git_run(), for an answer of one line, without its newline. */
struct sr_error *git_line(const char *dir, const char *const *args, char **ret);
/** The full id of the commit that @rev names. */
struct sr_error *git_resolve(const char *dir, const char *rev, char **ret);

/** The files of @commit, as a manifest (kbuild/manifest.h). */
struct sr_error *git_list_commit(const char *dir, const char *commit, GHashTable **ret);
/**
 * The paths of the source files under @dir, tracked or not, without what a build there has left.
 * Each ends with a NUL. @dir need not be a repository.
 */
struct sr_error *git_list_files(const char *dir, GString **ret);

/** Reads many files from a repository through one process. */
typedef struct git_reader git_reader;
struct sr_error *git_reader_create(const char *dir, struct git_reader **ret);
void git_reader_destroy(struct git_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_reader, git_reader_destroy)
struct sr_error *git_reader_read(struct git_reader *reader, const char *hash, GBytes **ret);
