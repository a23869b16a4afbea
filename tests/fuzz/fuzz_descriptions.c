// SPDX-License-Identifier: GPL-2.0-or-later
// A user's description file: its tokens, the expansion of its first "let", and its types.
#include "syz/type_parse.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Loading a whole table for each input would spend the time on the built-in files.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GStringChunk) words = g_string_chunk_new(256);
	g_autoptr(GArray) tokens = g_array_new(false, false, sizeof(struct token));
	g_autoptr(GArray) expanded = g_array_new(false, false, sizeof(struct token));
	g_autoptr(GArray) starts = g_array_new(false, false, sizeof(unsigned));
	g_autoptr(GHashTable) lets = g_hash_table_new(NULL, NULL),
			      none = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) types = g_ptr_array_new_with_free_func(type_free);
	g_autoptr(sr_error) err = tokens_scan(words, "input", text ?: "", tokens, starts);

	if (err || starts->len < 2 || g_array_index(starts, unsigned, 1) < 2)
		return 0;

	const struct token *first = &g_array_index(tokens, struct token, 0);
	struct token_span definition = { first + 2, first + g_array_index(starts, unsigned, 1) };

	g_hash_table_insert(lets, (char *)first[1].text, &definition);
	g_array_append_vals(expanded, first, 1);
	err = tokens_expand(lets, (struct token_span){ definition.end, first + tokens->len },
			    expanded);
	first = &g_array_index(expanded, struct token, 0);

	struct type_parser parser = { { first + 1, first + expanded->len }, none, types };
	const struct syz_type *type;

	while (span_take_name(&parser.span))
		;
	if (!err)
		err = type_parse_args(&parser, &type);
	assert(err || type->fields->len <= CODE_ARGS);
	return 0;
}
