// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/lines.h"

#include <stdlib.h>

#include "report/pattern.h"
#include "util/margin.h"

/** A margin is what most of a report's first lines start with. */
#define MARGIN_SAMPLE_LINES 40
/** Mail clients break lines between this column and MAX_WRAP_COLUMN. */
#define MIN_WRAP_COLUMN 70

static int by_size(const void *a, const void *b)
{
	return (*(const size_t *)a > *(const size_t *)b) -
	       (*(const size_t *)a < *(const size_t *)b);
}

/** The longest part of the text before the marker that most of the next lines start with too. */
static char *find_margin(const GArray *window, const char *before_marker)
{
	size_t shared[MARGIN_SAMPLE_LINES], n = 0;

	for (unsigned i = 1; i < window->len && n < MARGIN_SAMPLE_LINES; i++) {
		const struct line *line = &g_array_index(window, struct line, i);

		if (line->text->len &&
		    same_origin(line->origin, g_array_index(window, struct line, 0).origin))
			shared[n++] = margin_shared(before_marker, line->text->str);
	}
	qsort(shared, n, sizeof(*shared), by_size);
	return g_strndup(before_marker, n ? shared[(n - 1) / 2] : 0);
}

static void strip_lead(GString *lead, const char *margin)
{
	g_auto(GStrv) lines = g_strsplit(lead->str, "\n", -1);

	g_string_truncate(lead, 0);
	for (char **line = lines; *line && line[1]; line++)
		g_string_append_printf(lead, "%s\n", margin_skip(margin, *line) ?: *line);
}

/** A line that lacks the margin is not the report's, unless it is indented to go on from one. */
void lines_strip_margin(GArray *window, const char *before_marker, GString *lead)
{
	g_autofree char *margin = find_margin(window, before_marker);
	struct line_origin origin = g_array_index(window, struct line, 0).origin;
	size_t width = strlen(margin);

	if (width == strspn(margin, " \t"))
		return;
	strip_lead(lead, margin);
	array_each(struct line, line, window) {
		const char *all = line->text->str, *text = margin_skip(margin, all);

		if (!text && strspn(all, " ") >= width)
			text = all + width;
		if (!text || !same_origin(line->origin, origin))
			continue;
		g_string_erase(line->text, 0, text - all);
		if (origin.source == LINE_BARE)
			line->origin.source = LINE_KERNEL;
	}
}

/** Whether a mail client broke @next off the end of @line, whose last piece is @width wide. */
static bool is_wrapped(const struct line *line, size_t width, const struct line *next)
{
	const char *rest = next->text->str;
	size_t word = strcspn(rest, " ");

	if (next->origin.source != LINE_BARE || !word || width + 1 + word <= MIN_WRAP_COLUMN)
		return false;
	if (line->origin.source != LINE_BARE)
		return true;
	// With no prefixes to go by, join only what cannot end a line, or cannot start one.
	return pattern_matches("(?: in| at| /|at " RE_SOURCE "| than| for| more) ?$",
			       line->text->str) ||
	       pattern_matches("^(?:" RE_SOURCE
			       "(?: \\[inline\\])?|\\[inline\\]|/ \\w+|seconds\\.)$",
			       rest);
}

void lines_join_wrapped(GArray *window)
{
	struct line *line = &g_array_index(window, struct line, 0);
	size_t width = line->width;

	for (unsigned i = 1; i < window->len; i++) {
		struct line *next = &g_array_index(window, struct line, i);

		if (line->text->len < MAX_LINE_BYTES && is_wrapped(line, width, next)) {
			if (!g_str_has_suffix(line->text->str, " "))
				g_string_append_c(line->text, ' ');
			g_string_append(line->text, next->text->str);
			next->origin.source = LINE_DAEMON; // which no report takes lines from
		} else {
			line = next;
		}
		width = next->width;
	}
}
