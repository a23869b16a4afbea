// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/wrap.h"

#include "util/term.h"

static char *squeeze(const char *text)
{
	char *escaped = term_escape(text), *to = escaped;

	for (const char *from = escaped; *from; from++) {
		if (!g_ascii_isspace(*from))
			*to++ = *from;
		else if (to > escaped && to[-1] != ' ')
			*to++ = ' ';
	}
	*to = '\0';
	return g_strchomp(escaped);
}

// The last place after @from, and within @room, that is at a space or else after a mark; or 0.
static size_t soft_break(const char *text, size_t from, size_t room)
{
	for (size_t at = room; at > from; at--) {
		if (text[at] == ' ')
			return at;
	}
	for (size_t at = room; at > from; at--) {
		if (strchr("(,>./", text[at - 1]))
			return at;
	}
	return 0;
}

// A line that is mostly empty is better only than a broken name.
static size_t find_break(const char *text, size_t room)
{
	if (strlen(text) <= room)
		return strlen(text);
	return soft_break(text, room / 4, room) ?: soft_break(text, 0, room) ?:
		(size_t)(g_utf8_find_prev_char(text, text + room + 1) - text);
}

char **text_wrap(const char *text, size_t width, size_t hang)
{
	g_autofree char *squeezed = squeeze(text);
	GPtrArray *lines = g_ptr_array_new();

	// A line has room for the longest character.
	assert(width >= hang + 4);
	for (const char *rest = squeezed; *rest; rest += *rest == ' ') {
		int indent = lines->len ? hang : 0;
		int length = find_break(rest, width - indent);

		g_ptr_array_add(lines, g_strdup_printf("%*s%.*s", indent, "", length, rest));
		rest += length;
	}
	g_ptr_array_add(lines, NULL);
	return (char **)g_ptr_array_free(lines, false);
}
