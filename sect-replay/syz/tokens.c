// SPDX-License-Identifier: GPL-2.0-or-later
#include "syz/tokens.h"

#define MAX_PARAMETERS 8
#define MAX_EXPANSION_DEPTH 64
#define MAX_EXPANSION_STEPS 2000000

static bool is_name_start(char c)
{
	return g_ascii_isalpha(c) || c == '_';
}

// 0 if no token begins here.
static size_t token_length(const char *at)
{
	size_t len = 1;

	if (g_str_has_prefix(at, "..") || g_str_has_prefix(at, "->"))
		return 2;
	if (*at == '"') {
		len += strcspn(at + 1, "\"\n");
		return at[len] == '"' ? len + 1 : 0;
	}
	if (strchr("()[]{}<>,:;=|?/", *at))
		return 1;
	if (!g_ascii_isalnum(*at) && !strchr("_.-", *at))
		return 0;
	while (g_ascii_isalnum(at[len]) || at[len] == '_' || at[len] == '$')
		len++;
	return len;
}

struct sr_error *tokens_scan(GStringChunk *words, const char *file, const char *text,
			     GArray *tokens, GArray *starts)
{
	struct token token = { .file = g_string_chunk_insert_const(words, file), .line = 1 };
	unsigned first = tokens->len;

	for (const char *at = text; *at;) {
		if (*at == '#' || g_ascii_isspace(*at)) {
			token.line += *at == '\n';
			at += *at == '#' ? strcspn(at, "\n") : 1;
			continue;
		}

		size_t len = token_length(at);
		g_autofree char *word = g_strndup(at, len);

		if (!len)
			return sr_error_new(SR_ERR_INPUT, "%s:%u: unexpected %c", file, token.line,
					    *at);
		if (tokens->len == first || (at[-1] == '\n' && is_name_start(*at)))
			g_array_append_val(starts, tokens->len);
		token.text = g_string_chunk_insert_const(words, word);
		g_array_append_val(tokens, token);
		at += len;
	}
	return NULL;
}

struct sr_error *span_expected(const struct token_span *span, const char *what)
{
	bool ended = span->at == span->end;
	const struct token *token = span->at - ended;

	return sr_error_new(SR_ERR_INPUT, "%s:%u: expected %s %s %s", token->file, token->line,
			    what, ended ? "after" : "in place of", token->text);
}

struct sr_error *span_expect(struct token_span *span, const char *text)
{
	return span_take(span, text) ? NULL : span_expected(span, text);
}

const char *span_take_name(struct token_span *span)
{
	return span->at < span->end && is_name_start(*span->at->text) ? span->at++->text : NULL;
}

struct expander {
	GHashTable *lets;
	GArray *out;
	unsigned depth, steps;
};

struct binding {
	const char *name;
	struct token_span argument;
};

static struct token_span take_argument(struct token_span *use)
{
	struct token_span argument = { .at = use->at };

	for (int depth = 0; use->at < use->end; use->at++) {
		char c = *use->at->text;

		if (!depth && (c == ',' || c == '>'))
			break;
		depth += !!strchr("([{<", c) - !!strchr(")]}>", c);
	}
	argument.end = use->at;
	return argument;
}

// Walk "<A, B>" in the definition and "<x, y>" in the use, in step.
static struct sr_error *bind_parameters(struct token_span *definition, struct token_span *use,
					struct binding *bindings)
{
	if (!span_take(definition, "<"))
		return NULL;
	SR_TRY(span_expect(use, "<"));
	for (unsigned i = 0; i < MAX_PARAMETERS; i++) {
		bindings[i].name = span_take_name(definition);
		if (!bindings[i].name)
			return span_expected(definition, "a parameter");
		bindings[i].argument = take_argument(use);
		if (!span_take(definition, ","))
			break;
		SR_TRY(span_expect(use, ","));
	}
	SR_TRY(span_expect(definition, ">"));
	return span_expect(use, ">");
}

static struct sr_error *expand(struct expander *e, struct token_span span);

static struct sr_error *expand_use(struct expander *e, struct token_span definition,
				   struct token_span *use)
{
	struct binding bindings[MAX_PARAMETERS + 1] = { 0 };

	SR_TRY(bind_parameters(&definition, use, bindings));
	SR_TRY(span_expect(&definition, "="));
	if (!bindings->name)
		return expand(e, definition);

	g_autoptr(GArray) body = g_array_new(false, false, sizeof(struct token));

	for (const struct token *token = definition.at; token < definition.end; token++) {
		const struct binding *binding = bindings;

		while (binding->name && binding->name != token->text)
			binding++;

		struct token_span with =
			binding->name ? binding->argument : (struct token_span){ token, token + 1 };

		g_array_append_vals(body, with.at, with.end - with.at);
		if (e->steps + body->len > MAX_EXPANSION_STEPS)
			return span_expected(&with, "a smaller expansion");
	}

	const struct token *first = (const struct token *)(void *)body->data;

	e->steps += body->len;
	return body->len ? expand(e, (struct token_span){ first, first + body->len }) : NULL;
}

static struct sr_error *expand(struct expander *e, struct token_span span)
{
	e->depth++;
	while (span.at < span.end) {
		const struct token *token = span.at++;
		const struct token_span *definition = g_hash_table_lookup(e->lets, token->text);
		bool label = span.at < span.end && *span.at->text == ':';

		if (e->depth > MAX_EXPANSION_DEPTH || ++e->steps > MAX_EXPANSION_STEPS)
			return sr_error_new(SR_ERR_INPUT, "%s:%u: %s expands without end",
					    token->file, token->line, token->text);
		if (definition && !label)
			SR_TRY(expand_use(e, *definition, &span));
		else
			g_array_append_val(e->out, *token);
	}
	e->depth--;
	return NULL;
}

struct sr_error *tokens_expand(GHashTable *lets, struct token_span span, GArray *out)
{
	struct expander expander = { .lets = lets, .out = out };

	return expand(&expander, span);
}
