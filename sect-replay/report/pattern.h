// SPDX-License-Identifier: GPL-2.0-or-later
// Regular expressions over bytes, compiled at first use. Private to report/.
#pragma once

#include "util/base.h"

#define RE_ADDRESS "\\[<?(?:0x)?[0-9a-f]+>?\\]"
#define RE_SOURCE "[\\w/.+-]+\\.[a-zA-Z]+:\\d+"
#define RE_TRACE_HEADING "Call [Tt]race|Backtrace:"
/** Captures a function's name, before its suffix, its offset or a decoded "(file:line". */
#define RE_FUNCTION "(\\w+)(?:[.+]| \\(" RE_SOURCE ")"

/** In all of these @pattern is a string that lasts for ever, since its address is a cache key. */
bool pattern_matches(const char *pattern, const char *text);
/** The whole match and then each group, as a vector to free; or NULL. */
char **pattern_groups(const char *pattern, const char *text);
char *pattern_replace(const char *pattern, const char *text, const char *replacement);

/** Group @n of a result of pattern_groups(); "" if it took no part. */
static inline const char *pattern_group(char **groups, unsigned n)
{
	return groups && n < g_strv_length(groups) ? groups[n] : "";
}
