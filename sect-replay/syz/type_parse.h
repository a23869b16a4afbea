// SPDX-License-Identifier: GPL-2.0-or-later
// The grammar of types in descriptions, over tokens that have been expanded.
#pragma once

#include "syz/tokens.h"
#include "syz/type.h"

struct type_parser {
	struct token_span span;
	GHashTable *resources; // a token's text -> its struct syz_type
	GPtrArray *types; // takes each type that is made, to be freed with type_free()
	unsigned depth;
};

struct sr_error *type_parse(struct type_parser *parser, const struct syz_type **ret);
/** What follows "resource NAME =". */
struct sr_error *type_parse_resource(struct type_parser *parser, const char *name,
				     const struct syz_type **ret);
/** "(TYPE, ...)", as a struct. */
struct sr_error *type_parse_args(struct type_parser *parser, const struct syz_type **ret);
void type_free(void *type);
