// SPDX-License-Identifier: GPL-2.0-or-later
#include "syz/prog.h"
#include "syz/type_parse.h"

static const struct width {
	const char *name;
	unsigned size;
	enum code_format format;
} widths[] = {
	{ "i8", 1, CODE_LITTLE },  { "i16", 2, CODE_LITTLE },   { "i32", 4, CODE_LITTLE },
	{ "i64", 8, CODE_LITTLE }, { "be16", 2, CODE_BIG },     { "be32", 4, CODE_BIG },
	{ "be64", 8, CODE_BIG },   { "dec", 20, CODE_DECIMAL }, { "hex", 18, CODE_HEX },
	{ "oct", 23, CODE_OCTAL },
};

void type_free(void *data)
{
	struct syz_type *type = data;

	g_clear_pointer(&type->choices, g_array_unref);
	g_clear_pointer(&type->strings, g_ptr_array_unref);
	g_clear_pointer(&type->fields, g_array_unref);
	g_free(type);
}

static struct syz_type *type_new(struct type_parser *p, enum syz_type_kind kind, unsigned size)
{
	struct syz_type *type = g_new0(struct syz_type, 1);

	*type = (struct syz_type){ .kind = kind, .size = size, .align = MAX(size, 1) };
	g_ptr_array_add(p->types, type);
	return type;
}

static bool take(struct type_parser *p, const char *text)
{
	return span_take(&p->span, text);
}

// The index of the next token in the NULL-terminated @words, or -1.
static int take_one_of(struct type_parser *p, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (take(p, words[i]))
			return i;
	return -1;
}

static struct sr_error *parse_number(struct type_parser *p, uint64_t *ret)
{
	const char *text = p->span.at < p->span.end ? p->span.at->text : "";
	char *end;

	*ret = g_ascii_strtoull(text, &end, 0);
	if (end == text || *end)
		return span_expected(&p->span, "a number or a defined name");
	p->span.at++;
	return NULL;
}

// A number from 0 to @max, and then @close unless that is NULL.
static struct sr_error *parse_bounded(struct type_parser *p, uint64_t max, const char *close,
				      uint64_t *ret)
{
	struct token_span before = p->span;

	SR_TRY(parse_number(p, ret));
	if (*ret > max)
		return span_expected(&before, "a smaller number");
	return close ? span_expect(&p->span, close) : NULL;
}

static struct sr_error *parse_choices(struct type_parser *p, struct syz_type *type)
{
	type->choices = g_array_new(false, false, sizeof(struct syz_range));
	for (;;) {
		struct syz_range range;

		SR_TRY(parse_number(p, &range.first));
		range.last = range.first;
		if (take(p, ".."))
			SR_TRY(parse_number(p, &range.last));
		g_array_append_val(type->choices, range);
		if (take(p, "|"))
			type->combine = true;
		else if (!take(p, ","))
			return span_expect(&p->span, ")");
	}
}

static struct sr_error *parse_constant(struct type_parser *p, struct syz_type *type)
{
	do {
		uint64_t bits;

		SR_TRY(parse_number(p, &bits));
		type->value |= bits;
	} while (take(p, "|"));
	return NULL;
}

static struct sr_error *parse_role(struct type_parser *p, struct syz_type *type)
{
	// In the order of enum syz_int_role.
	int role =
		take_one_of(p, (const char *[]){ "(", "=", "len", "size", "offset", "proc", NULL });

	type->role = MAX(role, INT_FREE);
	if (role < 0)
		return NULL;
	if (role == INT_FREE)
		return parse_choices(p, type);
	if (role == INT_CONST)
		return parse_constant(p, type);
	if (role == INT_PROC) {
		SR_TRY(span_expect(&p->span, "("));
		SR_TRY(parse_bounded(p, UINT64_MAX, ",", &type->value));
		return parse_bounded(p, UINT32_MAX, ")", &type->per_process);
	}
	if (!take(p, "("))
		return NULL;
	if (p->span.at == p->span.end || *p->span.at->text != '.')
		return span_expected(&p->span, "\".\" or \".FIELD\"");
	type->target = p->span.at++->text + 1;
	return span_expect(&p->span, ")");
}

static struct sr_error *parse_int(struct type_parser *p, struct syz_type *type)
{
	const struct token *first = p->span.at;
	uint64_t bits = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(widths) && p->span.at == first; i++) {
		if (take(p, widths[i].name)) {
			type->size = widths[i].size;
			type->format = widths[i].format;
			type->align = type->size > sizeof(uint64_t) ? 1 : type->size;
		}
	}
	if (type->format == CODE_LITTLE && take(p, "/"))
		SR_TRY(parse_bounded(p, 8 * type->size - 1, NULL, &bits));
	type->bits = bits;
	SR_TRY(parse_role(p, type));
	return p->span.at == first ? span_expected(&p->span, "a type") : NULL;
}

static struct sr_error *parse_bytes(struct type_parser *p, struct syz_type *type)
{
	type->varies = !take(p, "[");
	if (!type->varies)
		SR_TRY(parse_bounded(p, SYZ_DATA_BYTES, "]", &type->size));
	if (!take(p, "("))
		return NULL;
	type->strings = g_ptr_array_new_with_free_func(g_free);
	do {
		if (p->span.at == p->span.end || *p->span.at->text != '"')
			return span_expected(&p->span, "a string");

		const char *quoted = p->span.at++->text;

		g_ptr_array_add(type->strings, g_strndup(quoted + 1, strlen(quoted) - 2));
	} while (take(p, ","));
	return span_expect(&p->span, ")");
}

static struct sr_error *parse_array(struct type_parser *p, struct syz_type *type)
{
	SR_TRY(type_parse(p, &type->element));
	type->align = type->element->align;
	type->varies = !take(p, ";");
	if (type->varies)
		return span_expect(&p->span, "]");
	if (type->element->varies)
		return span_expected(&p->span, "no count, as the elements vary in size,");
	SR_TRY(parse_bounded(p, SYZ_DATA_BYTES / MAX(type->element->size, 1), "]", &type->count));
	type->size = type->count * type->element->size;
	return NULL;
}

static struct sr_error *parse_fields(struct type_parser *p, const char *close,
				     struct syz_type *type)
{
	type->fields = g_array_new(false, false, sizeof(struct syz_field));
	while (!take(p, close)) {
		struct token_span ahead = p->span;
		struct syz_field field = { .name = span_take_name(&ahead) };

		if (field.name && span_take(&ahead, ":"))
			p->span = ahead;
		else if (type->kind == TYPE_UNION)
			return span_expected(&p->span, "\"NAME:\"");
		else
			field.name = NULL;
		field.given = take(p, "given");
		SR_TRY(type_parse(p, &field.type));
		g_array_append_val(type->fields, field);
		if (!take(p, ","))
			return span_expect(&p->span, close);
	}
	return NULL;
}

int syz_type_find_field(const struct syz_type *type, const char *name)
{
	for (unsigned i = 0; i < type->fields->len; i++)
		if (streq(syz_type_field(type, i)->name, name))
			return i;
	return -1;
}

void syz_place_field(struct syz_placer *placer, const struct syz_type *in,
		     const struct syz_type *field, uint64_t size)
{
	if (field->bits && placer->bits_used && placer->end - placer->offset == size &&
	    placer->bits_used + field->bits <= 8 * size) {
		placer->shift = placer->bits_used;
	} else {
		placer->offset = syz_round_up(placer->end, in->packed ? 1 : field->align);
		placer->end = placer->offset + size;
		placer->shift = 0;
	}
	placer->bits_used = field->bits ? placer->shift + field->bits : 0;
}

// As in syzkaller, a struct that varies in size gets tail padding only from align(), and a union
// gets none.
static void measure(struct syz_type *type)
{
	struct syz_placer placer = { 0 };

	array_each(struct syz_field, field, type->fields) {
		syz_place_field(&placer, type, field->type, field->type->size);
		type->varies |= field->type->varies;
		type->size =
			type->kind == TYPE_UNION ? MAX(type->size, field->type->size) : placer.end;
		if (!type->packed)
			type->align = MAX(type->align, field->type->align);
	}
	type->align = type->tail_align ?: type->align;
	if (type->kind == TYPE_STRUCT && !type->varies)
		type->size = syz_round_up(type->size, type->align);
}

static struct sr_error *parse_group(struct type_parser *p, struct syz_type *type)
{
	uint64_t align = 0, padded = 0;

	SR_TRY(parse_fields(p, "}", type));
	if (!type->fields->len)
		return span_expected(&p->span, "at least one field");
	type->packed = take(p, "packed");
	if (take(p, "align")) {
		SR_TRY(span_expect(&p->span, "("));
		SR_TRY(parse_bounded(p, 4096, ")", &align));
	}
	type->tail_align = align;
	measure(type);
	if (type->size > SYZ_DATA_BYTES)
		return span_expected(&p->span, "a type that fits the data area");
	if (!take(p, "pad"))
		return NULL;
	SR_TRY(span_expect(&p->span, "("));
	SR_TRY(parse_bounded(p, SYZ_DATA_BYTES, ")", &padded));
	if (type->varies || padded < type->size)
		return span_expected(&p->span, "a pad() that holds the contents");
	type->size = padded;
	return NULL;
}

static const struct syz_type *take_resource(struct type_parser *p)
{
	const struct syz_type *type = NULL;

	if (p->span.at < p->span.end)
		type = g_hash_table_lookup(p->resources, p->span.at->text);
	p->span.at += !!type;
	return type;
}

static struct sr_error *parse_new_type(struct type_parser *p, struct syz_type **ret)
{
	// In the orders of enum syz_direction and enum syz_bytes_role.
	int which = take_one_of(p, (const char *[]){ "in", "out", "inout", NULL });

	if (which >= 0) {
		*ret = type_new(p, TYPE_POINTER, sizeof(uint64_t));
		(*ret)->direction = which;
		(*ret)->optional = take(p, "?");
		return type_parse(p, &(*ret)->element);
	}
	which = take_one_of(p, (const char *[]){ "bytes", "string", "chars", "path", NULL });
	if (which >= 0) {
		*ret = type_new(p, TYPE_BYTES, 0);
		(*ret)->text = which;
		return parse_bytes(p, *ret);
	}
	which = take_one_of(p, (const char *[]){ "union", "choice", NULL });
	if (which >= 0) {
		*ret = type_new(p, TYPE_UNION, 0);
		(*ret)->varies = which;
		SR_TRY(span_expect(&p->span, "{"));
		return parse_group(p, *ret);
	}
	if (take(p, "{"))
		return parse_group(p, *ret = type_new(p, TYPE_STRUCT, 0));
	if (take(p, "["))
		return parse_array(p, *ret = type_new(p, TYPE_ARRAY, 0));
	if (!take(p, "vma"))
		return parse_int(p, *ret = type_new(p, TYPE_INT, sizeof(uint64_t)));
	*ret = type_new(p, TYPE_VMA, sizeof(uint64_t));
	return NULL;
}

struct sr_error *type_parse(struct type_parser *p, const struct syz_type **ret)
{
	struct syz_type *type;

	*ret = take_resource(p);
	if (*ret)
		return NULL;
	if (++p->depth > SYZ_MAX_DEPTH)
		return span_expected(&p->span, "less nesting");
	SR_TRY(parse_new_type(p, &type));
	p->depth--;
	*ret = type;
	return NULL;
}

struct sr_error *type_parse_resource(struct type_parser *p, const char *name,
				     const struct syz_type **ret)
{
	const struct syz_type *parent = take_resource(p);
	struct syz_type *type = type_new(p, TYPE_INT, sizeof(uint64_t));

	if (parent) {
		*type = *parent;
		type->choices = NULL;
		if (take(p, "("))
			SR_TRY(parse_choices(p, type));
	} else {
		SR_TRY(parse_int(p, type));
		if (type->choices)
			type->value = g_array_index(type->choices, struct syz_range, 0).first;
	}
	type->role = INT_RESOURCE;
	type->resource = name;
	type->parent = parent;
	*ret = type;
	return NULL;
}

struct sr_error *type_parse_args(struct type_parser *p, const struct syz_type **ret)
{
	struct syz_type *args = type_new(p, TYPE_STRUCT, 0);

	SR_TRY(span_expect(&p->span, "("));
	SR_TRY(parse_fields(p, ")", args));
	if (args->fields->len > CODE_ARGS)
		return span_expected(&p->span, "at most six arguments");
	array_each(struct syz_field, field, args->fields)
		if (field->type->kind > TYPE_VMA)
			return span_expected(&p->span, "only numbers and pointers as arguments");
	*ret = args;
	return NULL;
}
