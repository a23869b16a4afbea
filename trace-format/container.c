// SPDX-License-Identifier: GPL-2.0-or-later
// The file around the chunks: its header, and each chunk's size, checksum and compression.
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "trace-format/codec.h"

// As in PNG, the magic shows a transfer that changed line ends or dropped the eighth bit.
#define MAGIC "\x89SECT\r\n\x1a"
#define MAGIC_BYTES 8
#define HEADER_BYTES (MAGIC_BYTES + 4)
#define END_TAG "END "
#define SCHEDULE_TAG "SCHD"
#define COMPRESSION_LEVEL 6

enum chunk_flags {
	CHUNK_REQUIRED = 1 << 0,
	CHUNK_COMPRESSED = 1 << 1,
};

// Offsets in a chunk's header. Its checksum follows its stored bytes.
enum {
	AT_FLAGS = 4,
	AT_STORED = 8,
	AT_SIZE = 12,
	CHUNK_HEADER_BYTES = 16,
	CHECKSUM_BYTES = 4
};

struct chunk {
	char tag[5];
	uint32_t flags, stored, size;
	const uint8_t *data;
	size_t offset, end;
};

#define fail(error, ...) (g_set_error(error, TRACE_ERROR, 0, __VA_ARGS__), false)

static uint32_t checksum(const uint8_t *data, size_t len)
{
	return (uint32_t)crc32_z(0, data, len);
}

static void put_u32(GByteArray *out, uint32_t value)
{
	value = GUINT32_TO_LE(value);
	g_byte_array_append(out, (const uint8_t *)&value, sizeof(value));
}

static uint32_t get_u32(const uint8_t *data)
{
	uint32_t value;

	memcpy(&value, data, sizeof(value));
	return GUINT32_FROM_LE(value);
}

static void put_chunk(GByteArray *out, const char *tag, bool required, const GByteArray *contents)
{
	g_autofree uint8_t *packed = g_malloc(contents->len);
	// With no room to grow, compression that does not pay fails.
	size_t stored = ZSTD_compress(packed, contents->len - 1, contents->data, contents->len,
				      COMPRESSION_LEVEL);
	bool compressed = !ZSTD_isError(stored);
	size_t start = out->len;

	if (!compressed)
		stored = contents->len;
	g_byte_array_append(out, (const uint8_t *)tag, 4);
	put_u32(out, (required ? CHUNK_REQUIRED : 0) | (compressed ? CHUNK_COMPRESSED : 0));
	put_u32(out, (uint32_t)stored);
	put_u32(out, contents->len);
	g_byte_array_append(out, compressed ? packed : contents->data, (unsigned)stored);
	put_u32(out, checksum(out->data + start, out->len - start));
}

GBytes *trace_encode(const struct trace *trace, GError **error)
{
	g_autoptr(GByteArray) out = g_byte_array_new();
	g_autoptr(GByteArray) end = g_byte_array_new();
	// Leaves room for the headers.
	size_t room = TRACE_MAX_BYTES - 4096;

	g_byte_array_append(out, (const uint8_t *)MAGIC, MAGIC_BYTES);
	put_u32(out, TRACE_VERSION);
	for (const struct chunk_type *type = chunk_types; type->code; type++) {
		if (type->present && !type->present(trace))
			continue;

		g_auto(codec) c = { 0 };

		codec_init_writer(&c, trace);
		type->code(&c);
		codec_check(&c, c.out->len <= room, "it is too large");
		if (c.problem) {
			g_set_error(error, TRACE_ERROR, 0, "cannot write chunk %s: %s", type->tag,
				    c.problem);
			return NULL;
		}
		room -= c.out->len;
		put_chunk(out, type->tag, type->required, c.out);
	}
	put_u32(end, (uint32_t)adler32_z(1, out->data, out->len));
	put_chunk(out, END_TAG, true, end);
	return g_byte_array_free_to_bytes(g_steal_pointer(&out));
}

static bool check_header(const uint8_t *data, size_t len, GError **error)
{
	if (!len)
		return fail(error, "the file is empty");
	if (memcmp(data, MAGIC, MIN(len, MAGIC_BYTES)) != 0) {
		if (memmem(data, MIN(len, MAGIC_BYTES), "SECT", 4))
			return fail(error, "the trace was damaged by being copied as text");
		return fail(error, "not a trace: it does not start as one");
	}
	if (len < HEADER_BYTES)
		return fail(error, "the trace is truncated: it ends inside its header");
	if (len > TRACE_MAX_BYTES)
		return fail(error, "the trace is larger than %u MiB", TRACE_MAX_BYTES >> 20);

	uint32_t version = get_u32(data + MAGIC_BYTES);

	if (version != TRACE_VERSION)
		return fail(error, "the trace has format version %u, and this program reads %u",
			    version, TRACE_VERSION);
	return true;
}

static bool get_chunk(const uint8_t *data, size_t len, size_t offset, struct chunk *ret,
		      GError **error)
{
	const uint8_t *start = data + offset;
	size_t left = len - offset;

	if (left < CHUNK_HEADER_BYTES + CHECKSUM_BYTES ||
	    get_u32(start + AT_STORED) > left - CHUNK_HEADER_BYTES - CHECKSUM_BYTES)
		return fail(error,
			    "the trace is truncated: the chunk at byte %zu does not fit in "
			    "its %zu bytes",
			    offset, len);
	*ret = (struct chunk){
		.flags = get_u32(start + AT_FLAGS),
		.stored = get_u32(start + AT_STORED),
		.size = get_u32(start + AT_SIZE),
		.data = start + CHUNK_HEADER_BYTES,
		.offset = offset,
	};
	ret->end = offset + CHUNK_HEADER_BYTES + ret->stored + CHECKSUM_BYTES;
	for (size_t i = 0; i < 4; i++)
		ret->tag[i] = g_ascii_isprint(start[i]) ? (char)start[i] : '?';
	if (checksum(start, CHUNK_HEADER_BYTES + ret->stored) != get_u32(ret->data + ret->stored))
		return fail(error, "the trace is damaged: chunk %s at byte %zu fails its checksum",
			    ret->tag, offset);
	return true;
}

static bool damaged(GError **error, const struct chunk *chunk, const char *problem)
{
	return fail(error, "the trace is damaged: chunk %s at byte %zu: %s", chunk->tag,
		    chunk->offset, problem);
}

// NULL unless the contents have the stated size.
static GBytes *unpack(const struct chunk *chunk)
{
	if (!(chunk->flags & CHUNK_COMPRESSED))
		return chunk->stored == chunk->size ? g_bytes_new(chunk->data, chunk->size) : NULL;
	if (ZSTD_getFrameContentSize(chunk->data, chunk->stored) != chunk->size)
		return NULL;

	g_autofree uint8_t *contents = g_try_malloc(chunk->size);

	if (!contents ||
	    ZSTD_decompress(contents, chunk->size, chunk->data, chunk->stored) != chunk->size)
		return NULL;
	return g_bytes_new_take(g_steal_pointer(&contents), chunk->size);
}

struct reader {
	struct trace *trace;
	size_t room; // for decompressed bytes
	unsigned seen; // a bit for each of chunk_types
};

static bool read_chunk(struct reader *reader, const struct chunk *chunk, GError **error)
{
	const struct chunk_type *type = chunk_types;

	while (type->code && strcmp(type->tag, chunk->tag) != 0)
		type++;
	if (!type->code && !(chunk->flags & CHUNK_REQUIRED))
		return true;
	if (!type->code || chunk->flags & ~(CHUNK_REQUIRED | CHUNK_COMPRESSED))
		return fail(error,
			    "the trace needs a newer program: chunk %s at byte %zu is unknown",
			    chunk->tag, chunk->offset);

	unsigned bit = 1u << (type - chunk_types);

	if (reader->seen & bit)
		return damaged(error, chunk, "it occurs twice");
	if (chunk->size > reader->room)
		return damaged(error, chunk, "it is too large");
	reader->seen |= bit;
	reader->room -= chunk->size;

	g_autoptr(GBytes) contents = unpack(chunk);
	g_auto(codec) c = { 0 };

	if (!contents)
		return damaged(error, chunk, "its contents do not have the size that it states");
	codec_init_reader(&c, reader->trace, contents);
	type->code(&c);
	if (strcmp(chunk->tag, SCHEDULE_TAG) == 0)
		reader->trace->schedule_bytes = chunk->end - chunk->offset;
	return !c.problem || damaged(error, chunk, c.problem);
}

static bool check_end(const struct reader *reader, const uint8_t *data, size_t len,
		      const struct chunk *end, GError **error)
{
	for (const struct chunk_type *type = chunk_types; type->code; type++)
		if (!type->present && !(reader->seen & 1u << (type - chunk_types)))
			return fail(error, "the trace is damaged: it has no chunk %s", type->tag);
	if (end->stored != 4 || get_u32(end->data) != adler32_z(1, data, end->offset))
		return damaged(error, end, "chunks were added, removed or replaced");
	return end->end == len || damaged(error, end, "more bytes follow it");
}

static bool read_chunks(struct trace *trace, const uint8_t *data, size_t len, GError **error)
{
	struct reader reader = { .trace = trace, .room = TRACE_MAX_BYTES };
	struct chunk chunk = { .end = HEADER_BYTES };

	while (get_chunk(data, len, chunk.end, &chunk, error)) {
		if (strcmp(chunk.tag, END_TAG) == 0)
			return check_end(&reader, data, len, &chunk, error);
		if (!read_chunk(&reader, &chunk, error))
			break;
	}
	return false;
}

struct trace *trace_decode(const void *data, size_t len, GError **error)
{
	g_autoptr(trace) decoded = trace_new();

	if (!check_header(data, len, error) || !read_chunks(decoded, data, len, error))
		return NULL;
	return g_steal_pointer(&decoded);
}
