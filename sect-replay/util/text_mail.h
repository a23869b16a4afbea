// SPDX-License-Identifier: GPL-2.0-or-later
// The text in a mail, or in a reply that quotes it. Private to util/text.c.
#pragma once

#include "util/base.h"

/** Whether the file that begins with @start has a mail's header, or is quoted-printable. */
bool text_is_mail(const char *start);
/** Whether the file that begins with @start quotes its text with "> ". */
bool text_is_quoted(const char *start);

/**
 * Replace @mail with the text of its parts. For each line of that text, @line_numbers (of size_t)
 * gets the line of the mail at which it began.
 */
void text_mail_decode(GString *mail, GArray *line_numbers);
/** Take "> " off a line. Returns NULL for a line that the reply added. */
const char *text_mail_unquote(const char *line, bool *in_signature);
