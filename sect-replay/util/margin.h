// SPDX-License-Identifier: GPL-2.0-or-later
// The margin of a log: what some tool has put in front of every line, such as a time, a host's
// name or a file's. No tool is known by its format. A margin is whatever lines start with alike,
// where numbers may differ, and so may padding and the choice of punctuation.
#pragma once

#include "util/base.h"

/** How much of @model, from its start, @line starts like. It never ends inside a word. */
size_t margin_shared(const char *model, const char *line);
/** The text of @line after a margin that is like all of @margin, or NULL if it has none. */
const char *margin_skip(const char *margin, const char *line);

/** Turn the no-break spaces that web pages and mail clients make back into spaces, in place. */
void margin_plain_spaces(char *line);
