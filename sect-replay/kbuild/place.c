// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/place.h"

#include "kbuild/cache.h"

static char *place_key(const char *digest)
{
	return g_strconcat("place ", digest, NULL);
}

void source_remember(const struct kernel_spec *spec)
{
	if (!spec->source || !g_file_test(spec->source, G_FILE_TEST_EXISTS))
		return;

	g_autofree char *key = place_key(spec->source_digest), *known = cache_recall(key);

	if (!streq(known, spec->source))
		cache_remember(key, spec->source);
}

char *source_locate(const char *name, const char *digest)
{
	g_autofree char *key = place_key(digest), *known = cache_recall(key);

	if (known && g_file_test(known, G_FILE_TEST_EXISTS))
		return g_steal_pointer(&known);
	return g_canonicalize_filename(name, NULL);
}
