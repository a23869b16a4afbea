// SPDX-License-Identifier: GPL-2.0-or-later
// All text for people goes through here, so that no input can put control sequences on a terminal.
// Results go to stdout; notes and progress go to stderr.
#pragma once

#include "util/base.h"

/** @text as valid UTF-8, with control characters other than newline and tab spelt \xNN. */
char *term_escape(const char *text);

/** Print an escaped result on stdout. */
void term_print(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
/** As term_print(), in bold where stdout is a terminal and NO_COLOR is unset. */
void term_print_bold(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
/** Print "sect-replay: " and one escaped message on stderr. */
void term_note(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
/** Show a status line: in place on a terminal, else every ten seconds. Cheap to call often. */
void term_progress(const char *fmt, ...) G_GNUC_PRINTF(1, 2);
/** Also give the status line to @copy, about once a second. NULL stops that. */
void term_progress_copy(void (*copy)(const char *line));
/** Take the status line off the terminal. Printing anything else does so too. */
void term_progress_end(void);

/** "s" unless @n is 1. */
static inline const char *plural(uint64_t n)
{
	return n == 1 ? "" : "s";
}
