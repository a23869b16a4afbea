// SPDX-License-Identifier: GPL-2.0-or-later
#include "trace-format/codec.h"

#include <string.h>

// What a string starts with. Higher numbers refer to the chunk's earlier strings.
enum {
	STRING_ABSENT,
	STRING_NEW,
	STRING_EARLIER
};

void codec_init_writer(struct codec *c, const struct trace *trace)
{
	*c = (struct codec){
		.trace = (struct trace *)trace,
		.out = g_byte_array_new(),
		.numbers = g_hash_table_new(g_str_hash, g_str_equal),
	};
}

void codec_init_reader(struct codec *c, struct trace *trace, GBytes *payload)
{
	*c = (struct codec){
		.trace = trace,
		.in = g_bytes_ref(payload),
		.strings = g_ptr_array_new(),
	};
}

void codec_clear(struct codec *c)
{
	g_clear_pointer(&c->out, g_byte_array_unref);
	g_clear_pointer(&c->numbers, g_hash_table_unref);
	g_clear_pointer(&c->in, g_bytes_unref);
	g_clear_pointer(&c->strings, g_ptr_array_unref);
	g_clear_pointer(&c->problem, g_free);
}

void codec_check(struct codec *c, bool ok, const char *problem)
{
	if (ok || c->problem)
		return;
	c->problem =
		c->out ? g_strdup(problem)
		       : g_strdup_printf("%s, at byte %zu of its contents", problem, c->offset);
}

// The next @len bytes of the input, or NULL.
static const uint8_t *take(struct codec *c, uint64_t len)
{
	size_t size;
	const uint8_t *data = g_bytes_get_data(c->in, &size);

	codec_check(c, data && len <= size - c->offset, "it ends too soon");
	if (c->problem)
		return NULL;
	c->offset += len;
	return data + c->offset - len;
}

static void put(struct codec *c, const void *data, size_t len)
{
	codec_check(c, len <= TRACE_MAX_BYTES - c->out->len, "it is too large");
	if (!c->problem && len)
		g_byte_array_append(c->out, data, (unsigned)len);
}

static void put_number(struct codec *c, uint64_t value)
{
	do {
		uint8_t byte = (value & 0x7f) | (value > 0x7f ? 0x80 : 0);

		put(c, &byte, 1);
		value >>= 7;
	} while (value);
}

static uint64_t take_number(struct codec *c)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift += 7) {
		const uint8_t *byte = take(c, 1);

		codec_check(c, !byte || shift < 63 || *byte <= 1, "a number has over 64 bits");
		if (!byte || c->problem)
			return 0;
		value |= (uint64_t)(*byte & 0x7f) << shift;
		if (!(*byte & 0x80))
			return value;
	}
}

uint64_t codec_number(struct codec *c, uint64_t value, uint64_t max)
{
	if (c->out)
		put_number(c, value);
	else
		value = take_number(c);
	codec_check(c, value <= max, "a number is out of range");
	return c->problem ? 0 : value;
}

void codec_u32(struct codec *c, uint32_t *value)
{
	codec_field(c, *value, UINT32_MAX);
}

void codec_hash(struct codec *c, uint64_t *value)
{
	uint64_t little = GUINT64_TO_LE(*value);

	if (c->out) {
		put(c, &little, sizeof(little));
		return;
	}

	const uint8_t *data = take(c, sizeof(little));

	if (data)
		memcpy(&little, data, sizeof(little));
	*value = GUINT64_FROM_LE(little);
}

static void put_string(struct codec *c, const char *text)
{
	size_t number = text ? GPOINTER_TO_SIZE(g_hash_table_lookup(c->numbers, text)) : 0;

	if (!text || number) {
		put_number(c, number);
		return;
	}
	number = STRING_EARLIER + g_hash_table_size(c->numbers);
	g_hash_table_insert(c->numbers, (void *)text, GSIZE_TO_POINTER(number));
	put_number(c, STRING_NEW);
	put(c, text, codec_number(c, strlen(text), CODEC_MAX_STRING));
}

static const char *take_string(struct codec *c)
{
	uint64_t number = codec_number(c, 0, STRING_NEW + c->strings->len);

	if (number == STRING_ABSENT)
		return NULL;
	if (number >= STRING_EARLIER)
		return c->strings->pdata[number - STRING_EARLIER];

	size_t len = codec_number(c, 0, CODEC_MAX_STRING);
	const uint8_t *data = take(c, len);

	codec_check(c, !data || !memchr(data, 0, len), "a string holds a NUL");
	if (c->problem)
		return NULL;

	char *text = g_string_chunk_insert_len(c->trace->strings, (const char *)data, (gssize)len);

	g_ptr_array_add(c->strings, text);
	return text;
}

void codec_string(struct codec *c, const char **text)
{
	if (c->out)
		put_string(c, *text);
	else
		*text = take_string(c);
}

void codec_name(struct codec *c, const char **text)
{
	codec_string(c, text);
	codec_check(c, !*text || strnlen(*text, TRACE_MAX_NAME + 1) <= TRACE_MAX_NAME,
		    "a name is too long");
}

void codec_blob(struct codec *c, GBytes **bytes)
{
	size_t len = *bytes ? g_bytes_get_size(*bytes) : 0;
	uint64_t number = codec_number(c, *bytes ? len + 1 : 0, TRACE_MAX_BYTES);

	if (!number)
		return;
	if (c->out)
		put(c, g_bytes_get_data(*bytes, NULL), len);
	else if (take(c, number - 1))
		*bytes = g_bytes_new_from_bytes(c->in, c->offset - (number - 1), number - 1);
}

void codec_names(struct codec *c, GPtrArray *names)
{
	uint64_t count = codec_number(c, names->len, CODEC_MAX_NAMES);

	for (unsigned i = 0; i < count && !c->problem; i++) {
		const char *text = c->out ? names->pdata[i] : NULL;

		codec_name(c, &text);
		codec_check(c, text, "a string in a list is absent");
		if (!c->out && text)
			g_ptr_array_add(names, (void *)text);
	}
}

void codec_array(struct codec *c, GArray *array, unsigned max,
		 void (*item)(struct codec *c, void *element))
{
	uint64_t count = codec_number(c, array->len, max);

	for (unsigned i = 0; i < count && !c->problem; i++) {
		// Growing by one keeps a false count from costing memory.
		if (!c->out)
			g_array_set_size(array, i + 1);
		item(c, array->data + (size_t)i * g_array_get_element_size(array));
	}
}
