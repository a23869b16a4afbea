// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/headers.h"

#include "run/compile.h"
#include "util/file.h"

#define MAX_BYTES (64 << 20)
#define BEGIN "// sect-replay copied this in: "
#define END " // the end of the copy"

struct embedder {
	GString *out;
	GRegex *include, *once;
	GPtrArray *used; // the headers that the compiler read. No other file gets into a trace.
	const char *top; // the folder of the program
	GPtrArray *open; // those of @used that are being copied
};

static struct sr_error *embed_text(struct embedder *e, const char *path, const char *name,
				   const char *text);

// As the compiler searches: beside the file that names it, then beside the program.
static const char *find_header(const struct embedder *e, const char *from, const char *name)
{
	g_autofree char *beside = g_path_get_dirname(from);
	const char *const dirs[] = { beside, e->top };

	for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++) {
		g_autofree char *path = g_path_is_absolute(name)
						? g_strdup(name)
						: g_build_filename(dirs[i], name, NULL);

		ptr_array_each(const char, header, e->used)
			if (file_is_same(header, path))
				return header;
	}
	return NULL;
}

static struct sr_error *embed_header(struct embedder *e, const char *path, const char *name)
{
	g_autoptr(GBytes) bytes = NULL;
	unsigned index = 0;

	// A header that leads back to itself has a guard, or it would not have compiled.
	if (g_ptr_array_find(e->open, path, NULL))
		return NULL;
	SR_TRY(file_read(path, MAX_BYTES, &bytes));

	const char *raw = g_bytes_get_data(bytes, NULL) ?: "";
	const char *text = g_str_has_prefix(raw, "\xef\xbb\xbf") ? raw + 3 : raw;
	bool once = g_regex_match(e->once, text, 0, NULL);
	g_autofree char *plain = g_regex_replace_literal(e->once, text, -1, 0, "", 0, NULL);

	g_ptr_array_find(e->used, path, &index);
	if (once)
		g_string_append_printf(e->out, "#ifndef SECT_ONCE_%u\n#define SECT_ONCE_%u\n",
				       index, index);
	g_string_append_printf(e->out, "#line 1 \"%s\"\n", name);
	g_ptr_array_add(e->open, (char *)path);
	SR_TRY(embed_text(e, path, name, plain));
	g_ptr_array_remove(e->open, (char *)path);
	g_string_append(e->out, once ? "\n#endif\n" : "\n");
	return NULL;
}

// @name is as it goes between quotes.
static struct sr_error *embed_text(struct embedder *e, const char *path, const char *name,
				   const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (unsigned i = 0; lines[i]; i++) {
		g_autoptr(GMatchInfo) match = NULL;
		g_autofree char *named = g_regex_match(e->include, lines[i], 0, &match)
						 ? g_match_info_fetch(match, 1)
						 : NULL;
		const char *header = named ? find_header(e, path, named) : NULL;

		if (e->out->len > MAX_BYTES)
			return sr_error_new(SR_ERR_INPUT, "with its headers it is over %d MiB",
					    MAX_BYTES >> 20);
		if (header) {
			g_string_append_printf(e->out, BEGIN "%s\n", lines[i]);
			SR_TRY(embed_header(e, header, named));
			g_string_append_printf(e->out, "#line %u \"%s\"" END, i + 2, name);
		} else {
			g_string_append(e->out, lines[i]);
		}
		if (lines[i + 1])
			g_string_append_c(e->out, '\n');
	}
	return NULL;
}

struct sr_error *headers_embed(const char *path, const char *text, char **flags, char **ret)
{
	g_autoptr(GRegex) include = g_regex_new("^[ \\t]*#[ \\t]*include[ \\t]*\"([^\"\\\\]+)\"",
						G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GRegex) once = g_regex_new("^[ \\t]*#[ \\t]*pragma[ \\t]+once\\b",
					     G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
	g_autoptr(GPtrArray) used = NULL, open = g_ptr_array_new();
	g_autoptr(GString) out = g_string_new(NULL);
	g_autofree char *top = g_path_get_dirname(path), *base = g_path_get_basename(path);
	g_autofree char *name = g_strescape(base, NULL);

	if (!g_regex_match(include, text, 0, NULL)) {
		*ret = g_strdup(text);
		return NULL;
	}
	SR_TRY(compile_list_headers(path, text, flags, &used));
	SR_TRY(embed_text(&(struct embedder){ out, include, once, used, top, open }, path, name,
			  text));
	*ret = g_string_free(g_steal_pointer(&out), false);
	return NULL;
}

char *headers_remove(const char *embedded)
{
	g_auto(GStrv) lines = g_strsplit(embedded, "\n", -1);
	g_autoptr(GPtrArray) kept = g_ptr_array_new();
	unsigned depth = 0;

	for (char **line = lines; *line; line++) {
		bool begins = g_str_has_prefix(*line, BEGIN);

		if (!depth)
			g_ptr_array_add(kept, begins ? *line + strlen(BEGIN) : *line);
		if (begins)
			depth++;
		else if (depth && g_str_has_prefix(*line, "#line ") && g_str_has_suffix(*line, END))
			depth--;
	}
	g_ptr_array_add(kept, NULL);
	return g_strjoinv("\n", (char **)kept->pdata);
}
