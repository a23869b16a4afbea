// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/statement.h"

// The lines of @source, without comments, the contents of literals, and trailing space.
static char **code_lines(const char *source)
{
	g_autoptr(GRegex) noise = g_regex_new(
		"/\\*.*?\\*/|//[^\\n]*|\"(?:[^\"\\\\\\n]|\\\\.)*\"|'(?:[^'\\\\\\n]|\\\\.)*'",
		G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *code = g_strdup(source);

	for (g_regex_match(noise, source, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		int start, end;

		g_match_info_fetch_pos(match, 0, &start, &end);
		for (int i = start; i < end; i++)
			if (code[i] != '\n')
				code[i] = source[start] == '/' ? ' ' : '_';
	}

	char **lines = g_strsplit(code, "\n", -1);

	for (char **line = lines; *line; line++)
		g_strchomp(*line);
	return lines;
}

static bool matches(const char *pattern, const char *line)
{
	return g_regex_match_simple(pattern, line, G_REGEX_RAW, 0);
}

static bool is_code(const char *line)
{
	return matches("^\\s*[^#\\s]", line);
}

static int open_parentheses(const char *line)
{
	int open = 0;

	for (; *line; line++)
		open += (*line == '(') - (*line == ')');
	return open;
}

// Whether a statement can begin after @line. The ':' of a label counts, and that of ?: does not.
static bool ends_statement(const char *line)
{
	return (matches("[;{}]$", line) && !matches("=\\s*\\{$", line)) ||
	       matches("^\\s*(case\\b.*|\\w+):$", line);
}

// The two ';' in the head of a `for` end no statement.
static bool in_parentheses(char **lines, unsigned line)
{
	int open = 0;

	for (unsigned i = line - 1; i && lines[i - 1][0] != '{'; i--)
		if (is_code(lines[i - 1]))
			open += open_parentheses(lines[i - 1]);
	return open > 0;
}

unsigned statement_start(const char *source, unsigned line)
{
	g_auto(GStrv) lines = code_lines(source);
	unsigned start = line;

	if (!line || line > g_strv_length(lines) || !is_code(lines[line - 1]))
		return 0;
	for (unsigned i = line - 1; i; i--) {
		if (!is_code(lines[i - 1]))
			continue;
		if (ends_statement(lines[i - 1]) && !in_parentheses(lines, start))
			break;
		start = i;
	}
	// What starts in the first column is outside any function, or is a label.
	if (!matches("^\\s", lines[start - 1]) ||
	    matches("^\\s*(\\}|\\.|else\\b|case\\b|default\\b)", lines[start - 1]))
		return 0;
	return start;
}

unsigned statement_last_include(const char *source, unsigned line)
{
	g_auto(GStrv) lines = code_lines(source);
	unsigned last = 0, depth = 0;

	for (unsigned i = 0; i < line && lines[i]; i++) {
		if (matches("^\\s*#\\s*if", lines[i]))
			depth++;
		else if (matches("^\\s*#\\s*endif", lines[i]))
			depth--;
		else if (!depth && matches("^\\s*#\\s*include", lines[i]))
			last = i + 1;
		else if (last && matches("^\\{", lines[i]))
			break;
	}
	return last;
}
