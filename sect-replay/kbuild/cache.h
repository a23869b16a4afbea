// SPDX-License-Identifier: GPL-2.0-or-later
// The folders of the cache, and its one lock.
#pragma once

#include "util/file.h"

#define CACHE_KERNELS "kernels" // finished kernels, by id
#define CACHE_STORE "store" // their source files, by hash, which they hold as hard links
#define CACHE_SOURCES "sources" // unpacked tarballs
#define CACHE_TREES "trees" // build trees
#define CACHE_OBJECTS "objects" // ccache's
#define CACHE_MEMO "memo" // answers that were slow to get
#define CACHE_WORK "work" // unfinished things of the lock's holder

#define CACHE_SPACE_HINT \
	"hint: 'sect-replay kernel prune' frees space, and XDG_CACHE_HOME moves the cache"

struct sr_error *cache_make_dirs(void);
/** Needed to build, add or remove anything. Clears away what an earlier holder left undone. */
struct sr_error *cache_lock(struct file_lock **ret);
/** A folder from which a rename reaches the rest of the cache. Needs the lock. */
struct sr_error *cache_temp_dir(struct temp_dir **ret);
/** Where to keep the answer to the question @key. */
char *cache_memo_path(const char *key);
/** The answer that cache_remember() kept for @key, or NULL if there is none or it is damaged. */
char *cache_recall(const char *key);
/** It may fail in silence: a cache that cannot be written can still be used. */
void cache_remember(const char *key, const char *answer);
/** Fail before long work if the disk that holds @dir has less than @gib GiB free. */
struct sr_error *cache_require_space(const char *dir, unsigned gib);
/** The paths of what @dir holds; none if it cannot be read. */
GPtrArray *cache_list_folder(const char *dir);
