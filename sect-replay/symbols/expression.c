// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/expression.h"

#include "symbols/word.h"

#define CHAIN "([A-Za-z_]\\w*(?:(?:->|\\.)\\w+)+)"
// Nothing before a chain may make it a part of a longer one, or dereference it.
#define WHOLE_CHAIN "(?<![\\w.>*)\\]])" CHAIN

static char **match_chain(const char *pattern, const char *text)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(regex, text, 0, &match))
		return NULL;

	g_autofree char *chain = g_match_info_fetch(match, 1);
	g_autoptr(GString) dotted = g_string_new(chain);

	g_string_replace(dotted, "->", ".", 0);
	return g_strsplit(dotted->str, ".", 0);
}

static const char *text_at(const char *line, unsigned column)
{
	return line && column && column <= strlen(line) ? line + column - 1 : NULL;
}

char *expression_member_at(const char *line, unsigned column)
{
	const char *at = text_at(line, column);

	if (!at || column < 3 || !is_word_char(*at) ||
	    (at[-1] != '.' && !g_str_has_prefix(at - 2, "->")))
		return NULL;
	return g_strndup(at, word_length(at));
}

static bool is_update(const char *at)
{
	size_t length = strspn(at, "+-*/%&|^<>");

	return g_str_has_prefix(at, "++") || g_str_has_prefix(at, "--") ||
	       (length && at[length] == '=' && (length == 2 || !strchr("<>", *at)));
}

char **expression_at(const char *line, unsigned column, enum expression_use use)
{
	const char *at = text_at(line, column);

	if (!at)
		return NULL;
	if (use == USE_LOCK)
		return match_chain("^\\w+\\(&" CHAIN "[,)]", at);

	g_autofree char *member = expression_member_at(line, column);

	if (is_update(at) || (use == USE_STORE && at[0] == '=') || (use == USE_LOAD && member)) {
		g_autofree char *before = g_strndup(line, at - line + word_length(at));

		return match_chain(WHOLE_CHAIN "\\s*$", before);
	}
	if (use == USE_STORE)
		return match_chain("^WRITE_ONCE\\(" CHAIN ",", at);
	// With a second arrow there would be two loads at this column.
	return match_chain("^(?:READ_ONCE|rcu_dereference)\\((\\w+->[\\w.]+)\\)", at);
}
