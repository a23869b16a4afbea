// SPDX-License-Identifier: GPL-2.0-or-later
// Naming what an access touches: gather the candidates, find their path, and remember the answer.
#include "symbols/type_candidate.h"
#include "symbols/expression.h"
#include "symbols/word.h"

struct known_field {
	struct field field;
	struct type_candidate outer;
};

// A cast that leaves no variable behind can fool the candidates, but not the source.
static bool source_disagrees(struct symtab *st, const struct access_site *site, const char *name)
{
	const struct source_frame *frame = symtab_locate_call(st, site->pc)->frames;
	g_autofree char *member = expression_member_at(
		symtab_source_line(st, frame->file, frame->line), frame->column);

	return member && !site->is_write && is_plain_check(st, site) &&
	       !text_mentions(name, member);
}

// Append the definitions of the macro that is used at @address. A unit's list of files is long.
static void add_macro(struct symtab *st, uint64_t address, GString *text)
{
	const struct source_frame *frame = symtab_locate(st, address)->frames;
	const GPtrArray *files = debuginfo_files(symtab_debuginfo(st), address);
	const char *line = symtab_source_line(st, frame->file, frame->line);

	if (!files || !line || !frame->column || frame->column > strlen(line))
		return;
	line += frame->column - 1;

	int length = word_length(line);
	g_autofree char *head = g_strdup_printf("#define %.*s(", length, line);
	bool inside = false;

	for (unsigned i = 0; length && line[length] == '(' && i < files->len; i++) {
		const char *at;

		for (unsigned number = 1; (at = symtab_source_line(st, files->pdata[i], number));
		     number++) {
			inside |= g_str_has_prefix(at, head);
			if (inside)
				g_string_append_printf(text, "%s\n", at);
			inside &= g_str_has_suffix(at, "\\");
		}
	}
}

static bool find_path(struct symtab *st, const GArray *candidates, const struct access_site *site,
		      struct path *ret)
{
	g_autofree char *source =
		site->pc && candidates->len ? source_around(st, site->pc - 1) : NULL;
	struct path_query query = { candidates, site->size, .source = source };

	if (!path_find(st->types, &query, ret))
		return false;
	if (ret->leaf || !source)
		return true;

	// Which member of a union is meant may be written in a macro.
	g_autoptr(GString) expanded = g_string_new(source);

	add_macro(st, site->pc - 1, expanded);
	query.source = expanded->str;
	path_clear(ret);
	return path_find(st->types, &query, ret);
}

static struct known_field *name_candidates(struct symtab *st, const GArray *candidates,
					   const struct access_site *site)
{
	g_auto(path) found = {};

	if (!find_path(st, candidates, site, &found))
		return NULL;

	const struct type_candidate *outer = &found.outer;
	bool is_buffer = found.leaf && found.leaf->kind == TYPE_ARRAY;

	if (site->pc && site->size && !is_buffer && found.leaf && !outer->global &&
	    source_disagrees(st, site, found.name))
		return NULL;

	struct known_field known = { .outer = *outer };

	known.field = (struct field){
		.name = g_string_chunk_insert_const(st->strings, found.name),
		.type = outer->global ?: outer->type->name,
		.offset = outer->offset,
		.type_size = outer->type->size,
		.is_global = outer->global,
		.is_indexed = outer->indexed,
		.is_ambiguous = !found.leaf,
		.is_volatile = found.is_volatile,
	};
	return g_memdup2(&known, sizeof(known));
}

// The answer for @site, with the help of @extra candidates, is cached under both.
static const struct field *ask(struct symtab *st, const struct access_site *site, GArray *extra)
{
	g_autoptr(GString) key = g_string_new(NULL);
	void *answer;

	g_string_printf(key, "%" PRIx64 " %u %d", site->pc, site->size, site->is_write);
	for (size_t i = 0; i < site->n_callers; i++)
		g_string_append_printf(key, " %" PRIx64, site->callers[i]);
	array_each(struct type_candidate, type_candidate, extra)
		g_string_append_printf(key, " %p+%" PRIx64 " %s", type_candidate->type,
				       type_candidate->offset, type_candidate->global ?: "");
	if (!g_hash_table_lookup_extended(st->fields, key->str, NULL, &answer)) {
		if (site->pc) {
			propose_site(st, site, extra);
			propose_source(st, site, extra);
		}
		answer = name_candidates(st, extra, site);
		g_hash_table_insert(st->fields, g_strdup(key->str), answer);
	}
	return answer;
}

const struct field *symtab_field(struct symtab *st, const struct access_site *site)
{
	g_autoptr(GArray) candidates = type_candidates_new();

	return st ? ask(st, site, candidates) : NULL;
}

const struct field *symtab_global(struct symtab *st, uint64_t address, uint32_t size)
{
	g_autoptr(GArray) candidates = type_candidates_new();

	propose_global(st, address, false, candidates);
	return candidates->len ? ask(st, &(struct access_site){ .size = size }, candidates) : NULL;
}

const struct field *symtab_field_within(struct symtab *st, const struct access_site *site,
					const struct field *known, uint64_t offset)
{
	g_autoptr(GArray) candidates = type_candidates_new();
	struct type_candidate type_candidate = ((const struct known_field *)known)->outer;

	type_candidate.offset = offset;
	type_candidate.indexed = false;
	type_candidates_add(candidates, type_candidate);
	return ask(st, site, candidates);
}

int64_t symtab_member_offset(struct symtab *st, const char *name, const char *members)
{
	const struct type *type = type_of_global(st, name);
	g_auto(GStrv) names = g_strsplit(members, ".", 0);
	uint64_t offset = 0;

	for (char **member = names; type && *member; member++)
		type = type_find_member(st->types, type, *member, &offset);
	return type ? (int64_t)offset : -1;
}
