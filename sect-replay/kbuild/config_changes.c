// SPDX-License-Identifier: GPL-2.0-or-later
// Which of the user's options the final config does not have, and why.
#include "kbuild/cmdline.h"

static bool is_derived(const char *name)
{
	static const char *const prefixes[] = { "CC_",    "GCC_",    "CLANG_", "AS_",
						"LD_",    "LLD_",    "RUSTC_", "PAHOLE_",
						"TOOLS_", "BINDGEN", "HAVE_",  "ARCH_" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return false;
}

char **config_changes(const struct config *user, const struct config *required,
		      const struct config *final)
{
	GPtrArray *lines = g_ptr_array_new();
	int overruled = 0;
	unsigned built_in = 0;
	g_autoptr(GString) dropped = g_string_new(NULL);

	g_free(cmdline_of_config(user, dropped));
	if (dropped->len)
		g_ptr_array_insert(
			lines, overruled++,
			g_strdup_printf("CONFIG_CMDLINE: kept, but for what conflicts with ours:%s",
					dropped->str));
	ptr_array_each(char, name, user->names) {
		const char *wanted = config_get(user, name), *got = config_get(final, name);
		bool ours = g_hash_table_contains(required->values, name);

		if (streq(wanted, got) || (!ours && is_derived(name)) || streq(name, "CMDLINE") ||
		    streq(name, "CMDLINE_BOOL"))
			continue;
		if (streq(wanted, "m") && streq(got, "y")) {
			built_in++;
			continue;
		}

		const char *cause = ours              ? "sect-replay needs that"
				    : streq(got, "n") ? "unknown here, or a dependency is off"
						      : "Kconfig's rules set it";

		g_ptr_array_insert(
			lines, ours ? overruled++ : -1,
			g_strdup_printf("CONFIG_%s: %s became %s (%s)", name, wanted, got, cause));
	}
	if (built_in)
		g_ptr_array_insert(
			lines, overruled,
			g_strdup_printf("options set to m, which became y: %u", built_in));
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, FALSE);
}
