// SPDX-License-Identifier: GPL-2.0-or-later
// What a source tree holds: a table from each relative path to the hash of its contents.
#pragma once

#include <sys/stat.h>

#include "util/base.h"

#define BLOB_HASH_LEN 40

enum entry_kind {
	ENTRY_FILE = 'f',
	ENTRY_PROGRAM = 'x',
	ENTRY_LINK = 'l', // its contents are its target
};

struct manifest_entry {
	char hash[BLOB_HASH_LEN + 1]; // git's, so that a commit is listed without reading its files
	enum entry_kind kind;
	uint64_t stamp; // of the file on disk when it was hashed, or 0
};

/** An empty table from paths to struct manifest_entry. */
GHashTable *manifest_new(void);
void manifest_put(GHashTable *manifest, const char *path, const struct manifest_entry *entry);
/** The paths in byte order. The strings belong to @manifest. */
GPtrArray *manifest_paths(GHashTable *manifest);
/** One hash over the paths that @wanted accepts, or over all if it is NULL. */
char *manifest_digest(GHashTable *manifest, bool (*wanted)(const char *path));
/** A missing or damaged file gives what can be read of it: it only saves work. */
GHashTable *manifest_load(const char *path);
struct sr_error *manifest_save(GHashTable *manifest, const char *path);

void manifest_hash(GBytes *contents, struct manifest_entry *entry);
/** Changes whenever the file does. */
uint64_t manifest_stamp(const struct stat *st);
/** The contents of the file or link at @path. */
struct sr_error *manifest_read(const char *path, enum entry_kind kind, GBytes **ret);
/** Put a new file or link at @path, in place of whatever is there. Not atomic. */
struct sr_error *manifest_write(const char *path, enum entry_kind kind, GBytes *contents);
/**
 * Describe @path, reading it only if @known (may be NULL) is out of date. @ret->kind is 0 if
 * there is no file or link there.
 */
struct sr_error *manifest_examine(const char *path, const struct manifest_entry *known,
				  struct manifest_entry *ret);

/** The relative paths of everything under @root but the folders. Follows no link. */
GPtrArray *manifest_walk(const char *root);
/** Add @data to @sum so that no two sequences of fields give the same stream. */
void digest_add(GChecksum *sum, const void *data, size_t len);
void digest_add_text(GChecksum *sum, const char *text);
/** Whether @text is not empty, and all lower-case hex digits. */
bool digest_is_hex(const char *text);
