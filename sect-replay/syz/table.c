// SPDX-License-Identifier: GPL-2.0-or-later
// All files are scanned first, so that a name can be used before its "let", and replaced after.
#include "syz/files.h"
#include "syz/type_parse.h"
#include "util/assets.h"
#include "util/syscall.h"
#include "util/text.h"

#define BUILT_IN "descriptions/"
#define EXTENSION ".desc"
#define MAX_FILE_BYTES (16 << 20)

struct syz_table {
	GStringChunk *words;
	GPtrArray *types;
	GHashTable *by_name; // owns each struct syz_signature
	GPtrArray *signatures;
	const struct syz_type *any;
};

typedef struct loader {
	struct syz_table *table;
	GArray *tokens, *starts, *expanded;
	GHashTable *lets,
		*unread; // a name -> the struct token_span after it; of resources in @unread
	GHashTable *resources;
} loader;

static void loader_clear(struct loader *l)
{
	g_array_unref(l->tokens);
	g_array_unref(l->starts);
	g_array_unref(l->expanded);
	g_hash_table_unref(l->lets);
	g_hash_table_unref(l->unread);
	g_hash_table_unref(l->resources);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(loader, loader_clear)

int syz_call_number(const char *name)
{
	// In the order of enum code_helper.
	static const char *const helpers[] = { "syz_open_dev", "syz_open_procfs", "syz_open_pts",
					       "syz_clone" };
	g_autofree char *base = syz_call_base(name);

	for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++)
		if (streq(base, helpers[i]))
			return CODE_OPEN_DEV + i;

	int nr = call_number(base);

	return nr < CODE_OPEN_DEV ? nr : -1;
}

static struct sr_error *scan_file(struct loader *l, const char *path)
{
	g_autoptr(text_reader) reader = NULL;
	g_autofree char *text = NULL;

	SR_TRY(text_open(path, 0, &reader));
	SR_TRY(text_read_all(reader, MAX_FILE_BYTES, &text));
	return tokens_scan(l->table->words, path, text, l->tokens, l->starts);
}

static struct sr_error *scan_path(struct loader *l, const char *path)
{
	g_autoptr(GPtrArray) files = NULL;

	if (!g_file_test(path, G_FILE_TEST_IS_DIR))
		return scan_file(l, path);
	SR_TRY(syz_list_files(path, EXTENSION, &files));
	ptr_array_each(char, file, files)
		SR_TRY(scan_file(l, file));
	return NULL;
}

static struct token_span statement(const struct loader *l, unsigned index)
{
	const struct token *tokens = &g_array_index(l->tokens, struct token, 0);
	const unsigned *start = &g_array_index(l->starts, unsigned, index);

	return (struct token_span){
		tokens + start[0], tokens + (index + 1 < l->starts->len ? start[1] : l->tokens->len)
	};
}

static struct sr_error *begin_parsing(struct loader *l, struct token_span span,
				      struct type_parser *ret)
{
	// The token before the span is kept, for errors about an empty one.
	g_array_append_vals(g_array_set_size(l->expanded, 0), span.at - 1, 1);
	SR_TRY(tokens_expand(l->lets, span, l->expanded));

	const struct token *tokens = &g_array_index(l->expanded, struct token, 0);

	*ret = (struct type_parser){ .span = { tokens + 1, tokens + l->expanded->len },
				     .resources = l->resources,
				     .types = l->table->types };
	return NULL;
}

static struct sr_error *end_parsing(const struct type_parser *p)
{
	return p->span.at < p->span.end ? span_expected(&p->span, "the next statement") : NULL;
}

static struct sr_error *define(GHashTable *names, struct token_span span)
{
	const char *name = span_take_name(&span);

	if (!name)
		return span_expected(&span, "a name");
	g_hash_table_insert(names, (char *)name, g_memdup2(&span, sizeof(span)));
	return NULL;
}

// Does nothing if @name is no resource, or has been read.
static struct sr_error *read_resource(struct loader *l, const char *name, unsigned depth)
{
	const struct token_span *definition = g_hash_table_lookup(l->unread, name);
	struct type_parser parser;
	const struct syz_type *type;

	if (!definition || depth == SYZ_MAX_DEPTH)
		return NULL;

	struct token_span span = *definition;

	g_hash_table_remove(l->unread, name);
	SR_TRY(span_expect(&span, "="));
	if (span.at < span.end)
		SR_TRY(read_resource(l, span.at->text, depth + 1));
	SR_TRY(begin_parsing(l, span, &parser));
	SR_TRY(type_parse_resource(&parser, name, &type));
	g_hash_table_insert(l->resources, (char *)name, (void *)type);
	return end_parsing(&parser);
}

static const char *group_of(struct loader *l, const char *file)
{
	g_autofree char *name = g_path_get_basename(file);

	name[strcspn(name, ".")] = 0;
	return g_string_chunk_insert_const(l->table->words, name);
}

static struct sr_error *read_call(struct loader *l, struct token_span span)
{
	struct syz_signature signature = { .group = group_of(l, span.at[-1].file) };
	struct token_span names = span;
	struct type_parser parser;

	while (span_take_name(&span))
		;
	if (span.at == names.at)
		return span_expected(&span, "the name of a call");
	SR_TRY(begin_parsing(l, span, &parser));
	SR_TRY(type_parse_args(&parser, &signature.args));
	if (span_take(&parser.span, "->")) {
		struct token_span result = parser.span;

		SR_TRY(type_parse(&parser, &signature.result));
		if (!signature.result->resource)
			return span_expected(&result, "a resource");
	}
	signature.manual = span_take(&parser.span, "manual");
	for (; names.at < span.at; names.at++) {
		signature.name = names.at->text;
		if (syz_call_number(signature.name) < 0)
			return span_expected(&names, "an x86-64 system call");
		g_hash_table_insert(l->table->by_name, (char *)signature.name,
				    g_memdup2(&signature, sizeof(signature)));
	}
	return end_parsing(&parser);
}

static struct sr_error *read_statements(struct loader *l)
{
	for (unsigned i = 0; i < l->starts->len; i++) {
		struct token_span span = statement(l, i);

		if (span_take(&span, "let"))
			SR_TRY(define(l->lets, span));
		else if (span_take(&span, "resource"))
			SR_TRY(define(l->unread, span));
		else if (!span_take(&span, "call"))
			return span_expected(&span, "let, resource or call");
	}
	for (unsigned i = 0; i < l->starts->len; i++) {
		struct token_span span = statement(l, i);

		if (span_take(&span, "resource"))
			SR_TRY(read_resource(l, span.at->text, 0));
	}
	for (unsigned i = 0; i < l->starts->len; i++) {
		struct token_span span = statement(l, i);

		if (span_take(&span, "call"))
			SR_TRY(read_call(l, span));
	}
	return NULL;
}

static struct sr_error *read_any(struct loader *l)
{
	struct token_span span = *(struct token_span *)g_hash_table_lookup(
		l->lets, g_string_chunk_insert_const(l->table->words, "ANY"));
	struct type_parser parser;

	SR_TRY(span_expect(&span, "="));
	SR_TRY(begin_parsing(l, span, &parser));
	return type_parse(&parser, &l->table->any);
}

static int compare_signatures(const void *a, const void *b)
{
	return strcmp((*(struct syz_signature *const *)a)->name,
		      (*(struct syz_signature *const *)b)->name);
}

static struct sr_error *fill(struct syz_table *table, char *const *paths)
{
	g_autofree char *own =
		g_build_filename(g_get_user_config_dir(), "sect-replay", "descriptions", NULL);
	g_auto(loader) l = {
		.table = table,
		.tokens = g_array_new(false, false, sizeof(struct token)),
		.starts = g_array_new(false, false, sizeof(unsigned)),
		.expanded = g_array_new(false, false, sizeof(struct token)),
		.lets = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.unread = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.resources = g_hash_table_new(NULL, NULL),
	};

	for (const struct asset *asset = assets; asset->name; asset++)
		if (g_str_has_prefix(asset->name, BUILT_IN))
			SR_TRY(tokens_scan(table->words, asset->name, asset->data, l.tokens,
					   l.starts));
	if (g_file_test(own, G_FILE_TEST_EXISTS))
		SR_TRY(scan_path(&l, own));
	for (; paths && *paths; paths++)
		SR_TRY(scan_path(&l, *paths));
	SR_TRY(read_statements(&l));
	return read_any(&l);
}

struct sr_error *syz_table_load(char *const *paths, struct syz_table **ret)
{
	g_autoptr(syz_table) table = g_new0(struct syz_table, 1);
	GHashTableIter iter;
	void *signature;

	table->words = g_string_chunk_new(4096);
	table->types = g_ptr_array_new_with_free_func(type_free);
	table->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	table->signatures = g_ptr_array_new();
	SR_TRY(fill(table, paths));
	g_hash_table_iter_init(&iter, table->by_name);
	while (g_hash_table_iter_next(&iter, NULL, &signature))
		g_ptr_array_add(table->signatures, signature);
	g_ptr_array_sort(table->signatures, compare_signatures);
	*ret = g_steal_pointer(&table);
	return NULL;
}

void syz_table_free(struct syz_table *table)
{
	if (!table)
		return;
	g_ptr_array_unref(table->types);
	g_hash_table_unref(table->by_name);
	g_ptr_array_unref(table->signatures);
	g_string_chunk_free(table->words);
	g_free(table);
}

const struct syz_signature *syz_table_find(const struct syz_table *table, const char *name)
{
	return g_hash_table_lookup(table->by_name, name);
}

const GPtrArray *syz_table_signatures(const struct syz_table *table)
{
	return table->signatures;
}

const struct syz_type *syz_table_any(const struct syz_table *table)
{
	return table->any;
}
