// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/unoptimize.h"

#include "util/file.h"

#define PRAGMA "#pragma clang optimize off"
#define MAX_SOURCE_BYTES (64 << 20)

// The number of the first empty line, outside any #if, after the includes that precede the first
// function; or 0.
static unsigned find_place(char **lines)
{
	unsigned place = 0;
	int depth = 0;

	for (unsigned i = 0; lines[i] && !streq(lines[i], "{"); i++) {
		depth += g_str_has_prefix(lines[i], "#if") - g_str_has_prefix(lines[i], "#endif");
		if (g_str_has_prefix(lines[i], "#include"))
			place = 0;
		else if (!place && !depth && !*lines[i] && lines[i + 1] &&
			 !(i && g_str_has_suffix(lines[i - 1], "\\")))
			place = i + 1;
	}
	return place;
}

struct sr_error *unoptimize_file(struct kernel_spec *spec, const char *source_dir, const char *file)
{
	g_autofree char *rooted = g_canonicalize_filename(file, "/");
	g_autofree char *path = g_strconcat(source_dir, rooted, NULL);
	g_autoptr(GBytes) bytes = NULL;

	if (!g_str_has_suffix(path, ".c") || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return sr_error_new(SR_ERR_INPUT,
				    "%s is not a C file that this kernel was built from\n"
				    "hint: name it as a report does, such as fs/pipe.c",
				    file);
	SR_TRY(file_read(path, MAX_SOURCE_BYTES, &bytes));

	g_auto(GStrv) lines = g_strsplit(g_bytes_get_data(bytes, NULL) ?: "", "\n", -1);
	unsigned line = find_place(lines);

	if (g_strv_contains((const char *const *)lines, PRAGMA))
		return NULL;
	if (!line)
		return sr_error_new(SR_ERR_INPUT,
				    "%s has no empty line between its includes and its functions",
				    file);

	g_autofree char *name = g_strconcat("no optimisation in ", rooted + 1, NULL);
	char *diff = g_strdup_printf("--- a%s\n+++ b%s\n@@ -%u +%u @@\n-\n+" PRAGMA "\n", rooted,
				     rooted, line, line);
	g_autoptr(GBytes) text = g_bytes_new_take(diff, strlen(diff));

	kernel_spec_add_patch(spec, g_strdelimit(name, "/", '_'), text);
	return NULL;
}
