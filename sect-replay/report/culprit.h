// SPDX-License-Identifier: GPL-2.0-or-later
// Which of a stack's functions a title names. Private to report/.
#pragma once

#include "report/rules.h"

/** Append to @names each name that @function goes by, from the one printed to the plain one. */
void culprit_names(const char *function, GPtrArray *names);

/**
 * Choose among @candidates (char *, innermost first, no helpers). Returns the name for the title
 * and sets *@printed to the candidate, or returns NULL.
 */
const char *culprit_choose(const GPtrArray *candidates, enum frame_choice choice,
			   const char **printed);
