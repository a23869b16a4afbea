// SPDX-License-Identifier: GPL-2.0-or-later
// Three stages, each of which looks at the first bytes that it is given: file, gzip, encoding.
#include "util/text_bytes.h"

#include <errno.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "util/interrupt.h"
#include "util/text.h"

struct text_bytes {
	int fd;
	GBytes *bytes;
	size_t offset; // in @bytes

	GString *packed;
	z_stream stream;
	bool started, gzip, between_members;

	GString *unpacked; // what is not yet converted
	uint64_t total;
	GIConv utf16; // or NULL
};

struct text_bytes *text_bytes_new(int fd, GBytes *bytes)
{
	struct text_bytes *source = g_new0(struct text_bytes, 1);

	source->fd = fd;
	source->bytes = bytes ? g_bytes_ref(bytes) : NULL;
	source->packed = g_string_new(NULL);
	source->unpacked = g_string_new(NULL);
	return source;
}

void text_bytes_free(struct text_bytes *source)
{
	if (source->fd >= 0)
		close(source->fd);
	if (source->gzip)
		inflateEnd(&source->stream);
	if (source->utf16)
		g_iconv_close(source->utf16);
	g_clear_pointer(&source->bytes, g_bytes_unref);
	g_string_free(source->packed, true);
	g_string_free(source->unpacked, true);
	g_free(source);
}

static bool starts_with(const GString *data, const char *magic)
{
	return data->len >= strlen(magic) && !memcmp(data->str, magic, strlen(magic));
}

/** Replace @packed with the file's next chunk, which is short only at the end. */
static struct sr_error *read_file(struct text_bytes *source)
{
	GString *chunk = g_string_set_size(source->packed, TEXT_CHUNK_BYTES);
	size_t len = 0;

	if (source->bytes) {
		size_t size;
		const char *data = g_bytes_get_data(source->bytes, &size);

		len = MIN(chunk->len, size - source->offset);
		if (len)
			memcpy(chunk->str, data + source->offset, len);
		source->offset += len;
	}
	while (source->fd >= 0 && len < chunk->len) {
		ssize_t n = read(source->fd, chunk->str + len, chunk->len - len);

		SR_TRY(interrupt_check());
		if (n < 0 && errno != EINTR)
			return sr_error_new(SR_ERR_INPUT, "%s", g_strerror(errno));
		if (n == 0) {
			close(source->fd);
			source->fd = -1;
		}
		len += MAX(n, 0);
	}
	g_string_truncate(chunk, len);
	source->stream.next_in = (const Bytef *)chunk->str;
	source->stream.avail_in = len;
	return NULL;
}

static struct sr_error *inflate_chunk(struct text_bytes *source)
{
	z_stream *stream = &source->stream;
	Bytef chunk[TEXT_CHUNK_BYTES];

	stream->next_out = chunk;
	stream->avail_out = sizeof(chunk);
	while (stream->avail_out) {
		if (!stream->avail_in)
			SR_TRY(read_file(source));
		if (!stream->avail_in && source->between_members)
			break;

		int status = inflate(stream, Z_NO_FLUSH);

		// Files that were joined with cat have several members.
		source->between_members = status == Z_STREAM_END;
		if (status == Z_STREAM_END)
			inflateReset(stream);
		else if (status != Z_OK)
			return sr_error_new(SR_ERR_INPUT, "its gzip data is %s",
					    status == Z_BUF_ERROR ? "cut short" : "damaged");
	}
	g_string_append_len(source->unpacked, (char *)chunk, sizeof(chunk) - stream->avail_out);
	return NULL;
}

static struct sr_error *unpack_chunk(struct text_bytes *source)
{
	if (!source->gzip)
		SR_TRY(read_file(source));
	if (!source->started && starts_with(source->packed, "\x1f\x8b")) {
		if (inflateInit2(&source->stream, MAX_WBITS + 16) != Z_OK)
			return sr_error_new(SR_ERR_SYSTEM, "zlib does not start");
		source->gzip = true;
	}
	if (source->gzip)
		return inflate_chunk(source);
	g_string_append_len(source->unpacked, source->packed->str, source->packed->len);
	return NULL;
}

static struct sr_error *refuse_other_formats(const GString *start)
{
	static const char *const formats[][2] = {
		{ "\x1f\x8b", "compressed with gzip twice; unpack it first" },
		{ "\xfd\x37zXZ", "compressed with xz; unpack it first" },
		{ "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first" },
		{ "BZh91AY", "compressed with bzip2; unpack it first" },
		{ "PK\x03\x04", "a zip archive; unpack it first" },
		{ "\177ELF", "an ELF binary, not text" },
		{ "%PDF-", "a PDF document, not text" },
		{ "\x89PNG", "a picture, not text" },
		{ "{\\rtf", "rich text; save it as plain text" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (starts_with(start, formats[i][0]))
			return sr_error_new(SR_ERR_INPUT, "it is %s", formats[i][1]);
	return NULL;
}

static void detect_encoding(struct text_bytes *source)
{
	GString *start = source->unpacked;
	const char *s = start->str;
	// Without a BOM, UTF-16 shows as ASCII with a NUL beside each character.
	bool even = start->len >= 6 && s[0] && s[2] && s[4] && !s[1] && !s[3] && !s[5];
	bool odd = start->len >= 6 && !s[0] && !s[2] && !s[4] && s[1] && s[3] && s[5];

	if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff"))
		source->utf16 = g_iconv_open("UTF-8", "UTF-16");
	else if (even || odd)
		source->utf16 = g_iconv_open("UTF-8", even ? "UTF-16LE" : "UTF-16BE");
	else if (starts_with(start, "\xef\xbb\xbf"))
		g_string_erase(start, 0, 3);
}

static struct sr_error *convert_chunk(struct text_bytes *source, GString *out)
{
	g_autofree char *converted = g_malloc(2 * source->unpacked->len + 1);
	char *from = source->unpacked->str, *to = converted;
	size_t left = source->unpacked->len, room = 2 * left;

	if (source->utf16 == (GIConv)-1) {
		source->utf16 = NULL;
		return sr_error_errno("converting from UTF-16");
	}
	// EINVAL is a character that the next chunk completes.
	if (g_iconv(source->utf16, &from, &left, &to, &room) == (gsize)-1 && errno != EINVAL)
		return sr_error_new(SR_ERR_INPUT, "it starts as UTF-16, but does not go on so");
	g_string_append_len(out, converted, to - converted);
	g_string_erase(source->unpacked, 0, from - source->unpacked->str);
	return NULL;
}

struct sr_error *text_bytes_read(struct text_bytes *source, GString *out)
{
	SR_TRY(unpack_chunk(source));
	source->total += source->unpacked->len;
	if (source->total > TEXT_MAX_BYTES)
		return sr_error_new(SR_ERR_INPUT, "it holds more than %llu GiB of text",
				    TEXT_MAX_BYTES >> 30);
	if (!source->started) {
		source->started = true;
		SR_TRY(refuse_other_formats(source->unpacked));
		detect_encoding(source);
	}
	if (source->utf16)
		return convert_chunk(source, out);
	g_string_append_len(out, source->unpacked->str, source->unpacked->len);
	g_string_truncate(source->unpacked, 0);
	return NULL;
}
