// SPDX-License-Identifier: GPL-2.0-or-later
// Text files as people have them, read a line at a time in bounded memory.
//
// Always undone: gzip, bzip2, xz, zstd, a BOM, UTF-16, CRLF and colour codes. NULs are dropped.
// Undone when the start of the file shows that it went through mail: the mail's header,
// quoted-printable or base64, format=flowed wrapping, and "> " quoting.
// A mail client's hard wrapping leaves no mark, so each format's parser has to join such lines.
#pragma once

#include "util/base.h"

/** A longer line is an error, or is cut with TEXT_CUT_LONG_LINES. */
#define TEXT_MAX_LINE_BYTES (16 << 20)
/** More text than this, once unpacked, is an error. */
#define TEXT_MAX_BYTES (4ULL << 30)

enum text_flags {
	TEXT_CUT_LONG_LINES = 1 << 0,
};

typedef struct text_reader text_reader;
/** @path may be a pipe, and "-" is standard input. */
struct sr_error *text_open(const char *path, unsigned flags, struct text_reader **ret);
/** @name is for messages. Takes its own reference to @bytes. */
struct sr_error *text_open_bytes(const char *name, GBytes *bytes, unsigned flags,
				 struct text_reader **ret);
void text_close(struct text_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(text_reader, text_close)

/**
 * The next line without its ending, or NULL at the end. It ends with a NUL, holds no other, and
 * lives until the next call. @len may be NULL. Errors name the file.
 */
struct sr_error *text_next(struct text_reader *reader, const char **line, size_t *len);
/** Where in the file the last line began, from 1. */
size_t text_line_number(const struct text_reader *reader);

/** All the remaining lines, each ended by "\n". More than @max_bytes is an error. */
struct sr_error *text_read_all(struct text_reader *reader, size_t max_bytes, char **ret);
