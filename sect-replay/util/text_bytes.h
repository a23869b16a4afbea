// SPDX-License-Identifier: GPL-2.0-or-later
// The bytes of a text file, decompressed and in UTF-8. Most callers want util/text.h instead.
#pragma once

#include "util/base.h"

#define TEXT_CHUNK_BYTES 65536

typedef struct text_bytes text_bytes;
/** Takes over @fd, even when it fails. */
struct sr_error *text_bytes_open(int fd, struct text_bytes **ret);
void text_bytes_free(struct text_bytes *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(text_bytes, text_bytes_free)

/** Append the next chunk to @out. At the end of the file, nothing is appended. */
struct sr_error *text_bytes_read(struct text_bytes *source, GString *out);
/** Append all the remaining chunks. It is an error if @out grows beyond @max_bytes. */
struct sr_error *text_bytes_read_rest(struct text_bytes *source, size_t max_bytes, GString *out);
