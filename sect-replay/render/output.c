// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/output.h"

#define MAX_LINES 10
#define MAX_LINE_BYTES 400 // assert() prints the file, the function and the whole expression

// Returns whether there were more lines.
static bool append_last_lines(GString *out, const struct run *run, const char *indent)
{
	g_autofree char *text = g_strchomp(g_strdup(run->output ?: ""));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	unsigned count = g_strv_length(lines);

	for (unsigned i = MAX(count, MAX_LINES) - MAX_LINES; i < count; i++)
		g_string_append_printf(out, "%s%.*s%s\n", indent, MAX_LINE_BYTES, lines[i],
				       strlen(lines[i]) > MAX_LINE_BYTES ? "..." : "");
	return count > MAX_LINES;
}

char *output_paragraph(const struct run *run)
{
	GString *out = g_string_new(NULL);
	bool is_cut = append_last_lines(out, run, "  ");

	if (out->len)
		g_string_prepend(out, is_cut ? "The program's output ends:\n"
					     : "The program's output:\n");
	return g_string_free(out, false);
}

json_t *output_json(const struct run *run)
{
	g_autoptr(GString) out = g_string_new(NULL);

	if (run)
		append_last_lines(out, run, "");
	return json_text(out->len ? g_strchomp(out->str) : NULL);
}
