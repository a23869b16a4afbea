// SPDX-License-Identifier: GPL-2.0-or-later
// A kernel config, as a user or a trace gives it. What we write of one must read back the same.
#include "kbuild/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(config) given = config_new();
	g_autoptr(config) reread = config_new();
	g_autoptr(sr_error) err = config_merge(given, (const char *)data, size);

	if (err)
		return 0;

	g_autofree char *text = config_format(given);

	err = config_merge(reread, text, strlen(text));

	g_autofree char *again = config_format(reread);

	assert(!err && streq(text, again));
	g_strfreev(config_changes(given, given, reread));
	return 0;
}
