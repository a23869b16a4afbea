// SPDX-License-Identifier: GPL-2.0-or-later
// Description files as statements of tokens, and the expansion of the names that "let" defines.
#pragma once

#include "util/base.h"

struct token {
	const char *
		text; // equal texts are one pointer, into a GStringChunk; a string keeps its quotes
	const char *file;
	unsigned line;
};

/** The tokens from @at up to @end. */
struct token_span {
	const struct token *at, *end;
};

/** Append the tokens of @text to @tokens, and the index of each statement's first to @starts. */
struct sr_error *tokens_scan(GStringChunk *words, const char *file, const char *text,
			     GArray *tokens, GArray *starts);
/** Append @span to @out, expanded. @lets maps a name to the struct token_span that follows it. */
struct sr_error *tokens_expand(GHashTable *lets, struct token_span span, GArray *out);

/** Step over the next token if it is @text. */
static inline bool span_take(struct token_span *span, const char *text)
{
	if (span->at == span->end || strcmp(span->at->text, text))
		return false;
	span->at++;
	return true;
}

/** An error at the next token, or after the last. Some token must precede an empty span. */
struct sr_error *span_expected(const struct token_span *span, const char *what);
struct sr_error *span_expect(struct token_span *span, const char *text);
/** Step over a name, and return it. NULL if the next token is no name. */
const char *span_take_name(struct token_span *span);
