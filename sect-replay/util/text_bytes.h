// SPDX-License-Identifier: GPL-2.0-or-later
// The bytes of a text file, unpacked and in UTF-8. Private to util/text*.
#pragma once

#include "util/base.h"

#define TEXT_CHUNK_BYTES 65536

struct text_bytes;
/** Reads @fd, which it closes, or if that is -1, @bytes. */
struct text_bytes *text_bytes_new(int fd, GBytes *bytes);
void text_bytes_free(struct text_bytes *source);

/** Append the next chunk to @out. Only at the end is that nothing. */
struct sr_error *text_bytes_read(struct text_bytes *source, GString *out);
