// SPDX-License-Identifier: GPL-2.0-or-later
// A kernel's source as a table of files, whether it lies in a tarball, a folder or a commit.
// Patches and the hook change the table and never the files behind it.
#pragma once

#include "kbuild/manifest.h"
#include "kbuild/spec.h"

typedef struct source {
	GHashTable *files; // a manifest
	char *digest; // of @files as opened, before any edit
	char *head; // the commit that it is, or that it was checked out from; or NULL
	bool pristine; // it is exactly @head

	// Private:
	char *dir;
	struct git_reader *reader; // reads in place of @dir, for a commit
	GHashTable *edits; // path to GBytes
} source;

/** The distribution's tarball: 6.12 if it is installed, or else the newest. */
struct sr_error *source_find_default(char **ret);
/** Whether opening it unpacks into the cache, for which the caller must hold the cache's lock. */
bool source_is_tarball(const struct kernel_spec *spec);
/** Whether the cache has @spec's source, so that its tarball is not needed. */
bool source_is_unpacked(const struct kernel_spec *spec);
/** The digest of @spec's source if that is known without reading the source, or NULL. */
char *source_known_digest(const struct kernel_spec *spec);

/** A source with no files yet. */
struct source *source_new(void);
/** Does not check @spec->source_digest. */
struct sr_error *source_open(const struct kernel_spec *spec, struct source **ret);
void source_close(struct source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source, source_close)

struct sr_error *source_read(struct source *source, const char *path, GBytes **ret);
/** As source_read(), as a string. */
struct sr_error *source_read_text(struct source *source, const char *path, char **ret);
/** Add or replace a file. Takes its own reference to @contents. */
void source_put(struct source *source, const char *path, enum entry_kind kind, GBytes *contents);

struct linux_version {
	unsigned major, minor;
};
/** Read the version from the text of the top Makefile. False if it is not Linux's. */
bool source_parse_version(const char *makefile, struct linux_version *ret);
#define SOURCE_OLDEST "5.10"
/** Whether it is SOURCE_OLDEST or later. */
bool source_version_is_supported(struct linux_version version);
/** It came during the merge window of 6.12, while the tree still called itself 6.11. */
bool source_has_sched_ext(const struct source *source);
/** The source's version. One that is not supported is an error. */
struct sr_error *source_version(struct source *source, struct linux_version *ret);

/** Apply @patch as `patch -p1` would. After a failure, @source is as it was. */
struct sr_error *source_apply_patch(struct source *source, const struct kernel_patch *patch);
