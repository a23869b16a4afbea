// SPDX-License-Identifier: GPL-2.0-or-later
// What mail does to text, undone a line at a time. Private to util/text*.
#pragma once

#include "util/base.h"

struct text_mail;
/** A decoder for the file that begins with @start, or NULL if that shows no sign of mail. */
struct text_mail *text_mail_detect(const char *start, size_t len);
void text_mail_free(struct text_mail *mail);

/** Append what @line stands for to @out: nothing, a part of a line, or lines with their "\n". */
void text_mail_decode(struct text_mail *mail, const char *line, GString *out);
/** Take "> " off a decoded line. Returns NULL for a line that the reply added. */
const char *text_mail_unquote(struct text_mail *mail, const char *line);
