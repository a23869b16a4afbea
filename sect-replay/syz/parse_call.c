// SPDX-License-Identifier: GPL-2.0-or-later
// The grammar of one call. Within a call a line break counts as a blank, which undoes the wrapping
// of mail; nothing that could begin the next call is also a value.
#include "syz/syntax.h"

void syz_parser_init(struct syz_parser *p, struct syz_prog *prog)
{
	*p = (struct syz_parser){ .prog = prog,
				  .line = 1,
				  .results = g_hash_table_new(NULL, NULL) };
}

void syz_parser_clear(struct syz_parser *p)
{
	g_clear_pointer(&p->results, g_hash_table_unref);
}

static char peek(struct syz_parser *p)
{
	for (; p->at < p->end && g_ascii_isspace(*p->at); p->at++)
		p->line += *p->at == '\n';
	return p->at < p->end ? *p->at : 0;
}

static bool take(struct syz_parser *p, const char *text)
{
	size_t len = strlen(text);

	if (peek(p) != *text || (size_t)(p->end - p->at) < len || memcmp(p->at, text, len))
		return false;
	p->at += len;
	return true;
}

static struct sr_error *expect(struct syz_parser *p, const char *text)
{
	if (take(p, text))
		return NULL;

	g_autofree char *what = g_strdup_printf("\"%s\"", text);

	return syz_parse_expected(p, what);
}

static size_t word_length(struct syz_parser *p)
{
	size_t len = 0;

	peek(p);
	while (p->at + len < p->end &&
	       (g_ascii_isalnum(p->at[len]) || p->at[len] == '_' || p->at[len] == '$'))
		len++;
	return len;
}

static struct sr_error *take_word(struct syz_parser *p, const char *what, char **ret)
{
	size_t len = word_length(p);

	if (!len)
		return syz_parse_expected(p, what);
	*ret = g_strndup(p->at, len);
	p->at += len;
	return NULL;
}

static struct sr_error *take_number(struct syz_parser *p, uint64_t *ret)
{
	size_t len = word_length(p);
	g_autofree char *word = g_strndup(p->at, len);
	bool hex = len > 2 && word[0] == '0' && g_ascii_tolower(word[1]) == 'x';
	unsigned base = hex ? 16 : len && word[0] == '0' ? 8 : 10;

	if (!len || !g_ascii_string_to_unsigned(word + 2 * hex, base, 0, UINT64_MAX, ret, NULL))
		return syz_parse_expected(p, "a 64-bit number");
	p->at += len;
	return NULL;
}

// "r7" gives 8, so that 0 can mean that there is no name here.
static unsigned take_result_name(struct syz_parser *p)
{
	size_t len = word_length(p);
	unsigned number = 0;

	if (len < 2 || len > 9 || *p->at != 'r')
		return 0;
	for (size_t i = 1; i < len; i++) {
		if (!g_ascii_isdigit(p->at[i]))
			return 0;
		number = number * 10 + p->at[i] - '0';
	}
	p->at += len;
	return number + 1;
}

static struct sr_error *parse_value(struct syz_parser *p, unsigned depth, GPtrArray *into);

static struct sr_error *parse_list(struct syz_parser *p, const char *close, unsigned depth,
				   GPtrArray *into)
{
	while (!take(p, close)) {
		SR_TRY(parse_value(p, depth, into));
		if (!take(p, ","))
			return expect(p, close);
	}
	return NULL;
}

static struct sr_error *parse_address(struct syz_parser *p, struct syz_value *value)
{
	uint64_t address, delta = 0;

	SR_TRY(expect(p, "("));
	SR_TRY(take_number(p, &address));

	bool back = take(p, "-");

	if (back || take(p, "+"))
		SR_TRY(take_number(p, &delta));
	address += back ? -delta : delta;
	if (take(p, "/")) {
		value->kind = SYZ_VMA;
		SR_TRY(take_number(p, &value->size));
	}
	value->placed = true;
	value->number = address - SYZ_TEXT_BASE;
	if (value->number > SYZ_DATA_BYTES)
		return sr_error_new(SR_ERR_INPUT,
				    "the address %#" PRIx64 " is outside the 16 MiB at %#llx",
				    address, SYZ_TEXT_BASE);
	return expect(p, ")");
}

static struct sr_error *parse_pointer(struct syz_parser *p, unsigned depth, struct syz_value *value)
{
	value->kind = SYZ_POINTER;
	if (!take(p, "AUTO"))
		SR_TRY(parse_address(p, value));
	if (!take(p, "="))
		return NULL;
	if (value->kind == SYZ_VMA)
		return expect(p, "nil");
	value->any = take(p, "ANY");
	if (value->any)
		SR_TRY(expect(p, "="));
	return parse_value(p, depth, value->items);
}

static struct sr_error *parse_sized_bytes(struct syz_parser *p, struct syz_value *value)
{
	SR_TRY(syz_parse_bytes(p, value));
	if (take(p, "/"))
		SR_TRY(take_number(p, &value->size));
	if (value->size > SYZ_DATA_BYTES)
		return sr_error_new(SR_ERR_INPUT, "%" PRIu64 " bytes do not fit in the data area",
				    value->size);
	if (value->size < g_bytes_get_size(value->data)) {
		g_autoptr(GBytes) whole = value->data;

		value->data = g_bytes_new_from_bytes(whole, 0, value->size);
	}
	return NULL;
}

static struct sr_error *parse_use(struct syz_parser *p, struct syz_value *value)
{
	value->kind = SYZ_USE;
	value->uses = take_result_name(p);
	if (!value->uses)
		return syz_parse_expected(p, "a value");
	if (take(p, "/"))
		SR_TRY(take_number(p, &value->divisor));
	return take(p, "+") ? take_number(p, &value->number) : NULL;
}

// Until the call is complete, @defines and @uses hold what take_result_name() gave.
static struct sr_error *parse_value(struct syz_parser *p, unsigned depth, GPtrArray *into)
{
	if (++depth > SYZ_MAX_DEPTH)
		return sr_error_new(SR_ERR_INPUT, "values nest over %d deep", SYZ_MAX_DEPTH);
	if (++p->values > SYZ_MAX_VALUES)
		return sr_error_new(SR_ERR_INPUT, "more than %d values", SYZ_MAX_VALUES);

	struct syz_value *value = syz_value_new(SYZ_NUMBER, 0);

	g_ptr_array_add(into, value);
	if (take(p, "<")) {
		value->defines = take_result_name(p);
		if (!value->defines)
			return syz_parse_expected(p, "a result such as r0");
		SR_TRY(expect(p, "=>"));
	}
	if (g_ascii_isdigit(peek(p)))
		return take_number(p, &value->number);
	if (peek(p) == '\'' || peek(p) == '"')
		return parse_sized_bytes(p, value);
	if (take(p, "&"))
		return parse_pointer(p, depth, value);
	if (peek(p) == '{' || peek(p) == '[') {
		value->kind = *p->at++ == '{' ? SYZ_STRUCT : SYZ_ARRAY;
		return parse_list(p, value->kind == SYZ_STRUCT ? "}" : "]", depth, value->items);
	}
	if (take(p, "@")) {
		value->kind = SYZ_UNION;
		SR_TRY(take_word(p, "the name of an alternative", &value->name));
		return take(p, "=") ? parse_value(p, depth, value->items) : NULL;
	}
	if (take(p, "nil"))
		value->kind = SYZ_NIL;
	else if (take(p, "AUTO"))
		value->kind = SYZ_AUTO;
	else
		return parse_use(p, value);
	return NULL;
}

static struct sr_error *parse_count(struct syz_parser *p, unsigned *ret)
{
	uint64_t count;

	SR_TRY(expect(p, ":"));
	SR_TRY(take_number(p, &count));
	if (count > SYZ_MAX_REPEAT)
		return sr_error_new(SR_ERR_INPUT, "%" PRIu64 " is over %d", count, SYZ_MAX_REPEAT);
	*ret = count;
	return NULL;
}

static struct sr_error *parse_properties(struct syz_parser *p, struct syz_call *call)
{
	do {
		if (take(p, "async"))
			call->async = true;
		else if (take(p, "rerun"))
			SR_TRY(parse_count(p, &call->rerun));
		else if (take(p, "fail_nth"))
			SR_TRY(parse_count(p, &call->fail_nth));
		else
			return syz_parse_expected(p, "async, rerun or fail_nth");
	} while (take(p, ","));
	if (call->rerun && call->fail_nth)
		return sr_error_new(SR_ERR_INPUT, "rerun and fail_nth cannot be combined");
	return expect(p, ")");
}

static struct sr_error *parse_tail(struct syz_parser *p, struct syz_call *call)
{
	struct syz_parser ahead = *p;

	if (take(&ahead, "(")) {
		*p = ahead;
		SR_TRY(parse_properties(p, call));
	}
	while (p->at < p->end && *p->at != '\n' && g_ascii_isspace(*p->at))
		p->at++;

	const char *line_end = p->at;

	while (line_end < p->end && *line_end != '\n')
		line_end++;

	if (p->at < line_end && *p->at != '#')
		return syz_parse_expected(p, "the end of the line");
	if (p->at < line_end)
		call->comment = g_strstrip(g_strndup(p->at + 1, line_end - p->at - 1));
	p->at = line_end;
	return NULL;
}

static unsigned define(struct syz_parser *p, unsigned name)
{
	if (!name)
		return 0;
	g_hash_table_insert(p->results, GUINT_TO_POINTER(name),
			    GUINT_TO_POINTER(++p->prog->last_result));
	return p->prog->last_result;
}

static void resolve_use(struct syz_value *value, void *parser)
{
	struct syz_parser *p = parser;
	unsigned name = value->uses;

	if (!name)
		return;
	value->uses = GPOINTER_TO_UINT(g_hash_table_lookup(p->results, GUINT_TO_POINTER(name)));
	if (value->uses)
		return;
	value->uses = define(p, name);
	if (!p->prog->undefined_line)
		p->prog->undefined_line = p->line;
}

static void resolve_definition(struct syz_value *value, void *parser)
{
	value->defines = define(parser, value->defines);
}

struct sr_error *syz_parse_call(struct syz_parser *p)
{
	g_autoptr(syz_call) call = syz_call_new(NULL);

	if (p->prog->calls->len == SYZ_MAX_CALLS)
		return sr_error_new(SR_ERR_INPUT, "more than %d calls", SYZ_MAX_CALLS);
	call->line = p->line;
	call->defines = take_result_name(p);
	if (call->defines)
		SR_TRY(expect(p, "="));
	SR_TRY(take_word(p, "a call", &call->name));
	SR_TRY(expect(p, "("));
	SR_TRY(parse_list(p, ")", 0, call->args));
	SR_TRY(parse_tail(p, call));

	syz_call_each_value(call, resolve_use, p);
	syz_call_each_value(call, resolve_definition, p);
	call->defines = define(p, call->defines);
	g_ptr_array_add(p->prog->calls, g_steal_pointer(&call));
	return NULL;
}
