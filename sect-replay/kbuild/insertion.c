// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/insertion.h"

static void insertion_free(void *data)
{
	struct insertion *row = data;

	g_strfreev(row->files);
	g_free(row->anchor);
	g_free(row->text);
	g_free(row);
}

static struct insertion *parse_row(const char *line)
{
	static const char *const kinds[] = {
		[INSERT_APPEND] = "append",
		[INSERT_BEFORE] = "before",
		[INSERT_BODY] = "body",
	};
	bool is_alternative = g_str_has_prefix(line, "or ");
	g_auto(GStrv) fields = g_strsplit(line + (is_alternative ? strlen("or ") : 0), "\t", -1);

	for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
		unsigned n_fields = kind == INSERT_APPEND ? 3 : 4;

		if (!streq(fields[0], kinds[kind]) || g_strv_length(fields) != n_fields ||
		    !*fields[1])
			continue;

		struct insertion *row = g_new(struct insertion, 1);

		row->kind = kind;
		row->is_alternative = is_alternative;
		row->files = g_strsplit(fields[1], "|", -1);
		row->anchor = kind == INSERT_APPEND ? NULL : g_strdup(fields[2]);
		row->text = g_strdup(fields[n_fields - 1]);
		return row;
	}
	return NULL;
}

struct sr_error *insertion_parse(const char *table, GPtrArray **ret)
{
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(insertion_free);
	g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
	enum insertion_trees trees = TREES_ALL;

	for (unsigned i = 0; lines[i]; i++) {
		if (!*lines[i] || *lines[i] == '#')
			continue;
		if (streq(lines[i], "with sched_ext") || streq(lines[i], "without sched_ext")) {
			trees = strstr(lines[i], "without") ? TREES_WITHOUT_SCHED_EXT
							    : TREES_WITH_SCHED_EXT;
			continue;
		}

		struct insertion *row = parse_row(lines[i]);

		if (!row)
			return sr_error_new(SR_ERR_SYSTEM, "line %u of kernel/insertions is no row",
					    i + 1);
		row->trees = trees;
		g_ptr_array_add(rows, row);
	}
	*ret = g_steal_pointer(&rows);
	return NULL;
}

static void set_line(char **line, char *text)
{
	g_free(*line);
	*line = text;
}

static bool insert_before(const struct insertion *row, char **lines)
{
	char **found = NULL;

	for (char **line = lines; *line; line++) {
		if (!streq(*line + strspn(*line, " \t"), row->anchor))
			continue;
		if (found)
			return false;
		found = line;
	}
	if (found)
		set_line(found, g_strdup_printf("%.*s%s %s", (int)strspn(*found, " \t"), *found,
						row->text, row->anchor));
	return found;
}

static bool is_word_char(char c)
{
	return g_ascii_isalnum(c) || c == '_';
}

static bool names_function(const char *line, char **names)
{
	if (!is_word_char(*line))
		return false;
	for (; *names; names++)
		for (const char *at = line; **names && (at = strstr(at, *names)); at++)
			if ((at == line || !is_word_char(at[-1])) &&
			    (strchr(*names, '(') || at[strlen(*names)] == '('))
				return true;
	return false;
}

// An earlier row may have added to the line "{" already.
static char **find_brace(char **line)
{
	for (; *line; line++) {
		if (streq(*line, "{") || g_str_has_prefix(*line, "{ sect_"))
			return line;
		if (strchr(*line, ';'))
			break;
	}
	return NULL;
}

static bool insert_in_bodies(const struct insertion *row, char **lines)
{
	g_auto(GStrv) names = g_strsplit(row->anchor, ",", -1);
	bool found = false;

	for (char **line = lines; *line; line++) {
		char **brace = names_function(*line, names) ? find_brace(line) : NULL;

		if (!brace)
			continue;
		set_line(brace, g_strconcat(*brace, " ", row->text, NULL));
		found = true;
		line = brace;
	}
	return found;
}

static void join_lines(char **lines, GString *file)
{
	g_autofree char *text = g_strjoinv("\n", lines);

	g_string_assign(file, text);
}

bool insertion_apply(const struct insertion *row, GString *file)
{
	if (row->kind == INSERT_APPEND) {
		if (file->len && file->str[file->len - 1] != '\n')
			g_string_append_c(file, '\n');
		g_string_append_printf(file, "%s\n", row->text);
		return true;
	}

	g_auto(GStrv) lines = g_strsplit(file->str, "\n", -1);
	bool found =
		row->kind == INSERT_BODY ? insert_in_bodies(row, lines) : insert_before(row, lines);

	join_lines(lines, file);
	return found;
}

bool insertion_add_include(GString *file)
{
	g_auto(GStrv) lines = g_strsplit(file->str, "\n", -1);

	for (char **line = lines; line[0] && line[1] && line[2]; line++) {
		if (!g_str_has_prefix(line[0], "#include") || *line[1])
			continue;
		set_line(&line[1], g_strdup("#include <linux/sect.h>"));
		join_lines(lines, file);
		return true;
	}
	return false;
}
