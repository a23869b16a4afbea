// SPDX-License-Identifier: GPL-2.0-or-later
// Programs to start from: folders of .syz files, single files, and syzkaller's corpus.db.
#pragma once

#include "util/base.h"

/** Gets one program's text, unparsed. @name is for messages. */
typedef void seed_fn(void *context, const char *name, GBytes *text);

/** Pass on each program at @path. In a folder, files in the set @known are passed over, and the
 * others are added to it. */
struct sr_error *seeds_read(const char *path, GHashTable *known, seed_fn *take, void *context);

/**
 * Pass on the live programs of a corpus.db, oldest first. A damaged record is an error, after those
 * before it have been passed on.
 */
struct sr_error *seeds_read_database(const char *name, GBytes *bytes, seed_fn *take, void *context);
