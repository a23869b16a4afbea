// SPDX-License-Identifier: GPL-2.0-or-later
// A C program's own headers, copied into its source. A trace keeps that one text, so whoever gets
// the trace can compile the program. #line directives keep every line's file and number.
#pragma once

#include "util/base.h"

/** @text came from @path, and compiles. *@ret is @text with the headers that it names in quotes. */
struct sr_error *headers_embed(const char *path, const char *text, char **flags, char **ret);
/** The text that headers_embed() was given, to the line. Any other text is only copied. */
char *headers_remove(const char *embedded);
