// SPDX-License-Identifier: GPL-2.0-or-later
// The sizes and checksums by which damage to a cached kernel is noticed.
#pragma once

#include <sys/stat.h>

#include "util/json.h"

/** Add to @seals one for each part of the kernel in @dir, whose files are final. */
struct sr_error *seal_make(const char *dir, json_t *seals);
/** The error names the damaged part. Unless @thorough, files that look untouched are not read. */
struct sr_error *seal_check(const char *dir, const json_t *seals, bool thorough);
/** Give @path the one mtime that all of a kernel's files have. */
void seal_set_time(const char *path);
/** Put a file that is final on the disk, and give it that mtime. */
struct sr_error *seal_file(const char *path);
/** Whether the file still has that mtime, so that nothing has written to it. */
bool seal_is_untouched(const struct stat *st);
