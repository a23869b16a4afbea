// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/pattern.h"

static GRegex *pattern_get(const char *pattern)
{
	static GHashTable *cache;
	static GMutex mutex;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);

	(void)locker;
	if (!cache)
		cache = g_hash_table_new(NULL, NULL);

	GRegex *regex = g_hash_table_lookup(cache, pattern);

	if (!regex) {
		regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
		assert(regex);
		g_hash_table_insert(cache, (void *)pattern, regex);
	}
	return regex;
}

bool pattern_matches(const char *pattern, const char *text)
{
	return g_regex_match(pattern_get(pattern), text, 0, NULL);
}

char **pattern_groups(const char *pattern, const char *text)
{
	g_autoptr(GMatchInfo) info = NULL;

	if (!g_regex_match(pattern_get(pattern), text, 0, &info))
		return NULL;
	return g_match_info_fetch_all(info);
}

char *pattern_replace(const char *pattern, const char *text, const char *replacement)
{
	// NULL means that the matcher ran into one of its own limits.
	return g_regex_replace(pattern_get(pattern), text, -1, 0, replacement, 0, NULL)
		       ?: g_strdup(text);
}
