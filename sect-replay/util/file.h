// SPDX-License-Identifier: GPL-2.0-or-later
// Whole files, folders and locks.
#pragma once

#include "util/base.h"

/** Read at most @max_bytes; a longer file is an error. A NUL follows the bytes, uncounted. */
struct sr_error *file_read(const char *path, size_t max_bytes, GBytes **ret);
/** A descriptor of a nameless file that holds @data, or -1 with errno set. */
int file_in_memory(const void *data, size_t len);
/** Whether this process has read the file at @path with file_read(), under whatever name. */
bool file_was_read(const char *path);
/** Replace @path atomically. On failure its old contents remain. */
struct sr_error *file_write(const char *path, const void *data, size_t len);
/** Fail now if file_write() to @path is bound to fail after long work. */
struct sr_error *file_check_writable(const char *path);
/** The same for a new file in @dir, whose name is not known yet. */
struct sr_error *file_check_dir_writable(const char *dir);
/**
 * Create an empty file at STEM@suffix, or else at the first free one of STEM.2@suffix and so on.
 * This is how a command gets a name for an output that its user did not name: no other command
 * can be given the same one, and nothing is replaced.
 */
struct sr_error *file_create_numbered(const char *stem, const char *suffix, char **ret);
/** The same for a new folder. */
struct sr_error *file_make_numbered_dir(const char *stem, char **ret);
/** The name of @path without its folder and its last extension. */
char *file_stem(const char *path);
/** Whether both exist, and are one file. */
bool file_is_same(const char *a, const char *b);
/** Make a folder and its parents. */
struct sr_error *file_make_dir(const char *path);
/** Remove a file or a tree, following no link. Absence is success. */
struct sr_error *file_remove_tree(const char *path);

/**
 * A private folder, removed with its contents when the handle is destroyed. If its command is
 * killed, the next temp_dir_create() in the same place removes it.
 */
typedef struct temp_dir {
	char *path;
	int lock_fd; // private
} temp_dir;
/** The folder is made under @parent, or under $TMPDIR if that is NULL. */
struct sr_error *temp_dir_create(const char *parent, struct temp_dir **ret);
void temp_dir_destroy(struct temp_dir *dir);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(temp_dir, temp_dir_destroy)

/** An exclusive lock between processes, which the holder's death releases. */
typedef struct file_lock file_lock;
/** Wait for the lock on @path, showing who holds @what and how far they are. Ctrl-C ends the wait.
 */
struct sr_error *file_lock_acquire(const char *path, const char *what, struct file_lock **ret);
void file_lock_release(struct file_lock *lock);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(file_lock, file_lock_release)

/** $XDG_CACHE_HOME/sect-replay/@name. Nothing is created. */
char *file_cache_path(const char *name);
