// SPDX-License-Identifier: GPL-2.0-or-later
// Breaking text into lines.
#pragma once

#include "util/base.h"

/**
 * @text as lines of at most @width bytes, escaped as by term_escape(), with each run of white
 * space made one space. All but the first start with @hang spaces. A word that is longer than a
 * line is broken after a punctuation mark, if it has one.
 */
char **text_wrap(const char *text, size_t width, size_t hang);
