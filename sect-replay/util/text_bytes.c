// SPDX-License-Identifier: GPL-2.0-or-later
// libarchive undoes the compression, and iconv converts UTF-16. The file is read through zlib's
// gzread(), which passes other data on unchanged, because libarchive ignores gzip's checksum.
#include "util/text_bytes.h"

#include <archive.h>
#include <errno.h>
#include <zlib.h>

#include "util/interrupt.h"
#include "util/text.h"

struct text_bytes {
	gzFile file;
	struct archive *archive;
	char block[TEXT_CHUNK_BYTES];
	GString *unpacked; // what is not yet converted
	uint64_t total;
	GIConv utf16; // or NULL
	bool at_end;
};

void text_bytes_free(struct text_bytes *source)
{
	if (!source)
		return;
	archive_read_free(source->archive);
	gzclose(source->file);
	if (source->utf16)
		g_iconv_close(source->utf16);
	g_string_free(source->unpacked, true);
	g_free(source);
}

static la_ssize_t read_block(struct archive *archive, void *context, const void **block)
{
	struct text_bytes *source = context;
	int n = gzread(source->file, source->block, sizeof(source->block)), status;

	*block = source->block;
	gzerror(source->file, &status);
	return n > 0 || status == Z_OK ? n : ARCHIVE_FATAL;
}

static struct sr_error *read_failed(struct text_bytes *source)
{
	int status;
	const char *said = gzerror(source->file, &status);

	SR_TRY(interrupt_check());
	if (status == Z_ERRNO) // zlib puts "<fd:3>: " before the text of errno
		return sr_error_new(SR_ERR_INPUT, "%s", strchr(said, ' ') + 1);
	if (status != Z_OK)
		return sr_error_new(SR_ERR_INPUT, "its gzip data is %s",
				    status == Z_BUF_ERROR ? "cut short" : "damaged");
	return sr_error_new(SR_ERR_INPUT, "its xz, zstd or bzip2 data is damaged or cut short (%s)",
			    archive_error_string(source->archive) ?: "no detail");
}

/** Add a chunk to @unpacked. It is short only at the end. */
static struct sr_error *unpack_chunk(struct text_bytes *source)
{
	char chunk[TEXT_CHUNK_BYTES];
	la_ssize_t n =
		source->at_end ? 0 : archive_read_data(source->archive, chunk, sizeof(chunk));

	if (n < 0)
		return read_failed(source);
	g_string_append_len(source->unpacked, chunk, n);
	source->total += n;
	if (source->total > TEXT_MAX_BYTES)
		return sr_error_new(SR_ERR_INPUT, "it holds more than %llu GiB of text",
				    TEXT_MAX_BYTES >> 30);
	return interrupt_check();
}

/** Refuse what is plainly not text, and see whether the rest is UTF-16. */
static struct sr_error *examine_start(struct text_bytes *source)
{
	static const char *const not_text[][2] = {
		{ "PK\x03\x04", "a zip archive; unpack it first" },
		{ "\177ELF", "an ELF binary, not text" },
		{ "%PDF-", "a PDF document, not text" },
		{ "\x89PNG", "a picture, not text" },
		{ "{\\rtf", "rich text; save it as plain text" },
	};
	const char *s = source->unpacked->str;
	bool six = source->unpacked->len >= 6;

	for (size_t i = 0; i < G_N_ELEMENTS(not_text); i++)
		if (g_str_has_prefix(s, not_text[i][0]))
			return sr_error_new(SR_ERR_INPUT, "it is %s", not_text[i][1]);
	if (g_str_has_prefix(s, "\xef\xbb\xbf"))
		g_string_erase(source->unpacked, 0, 3);
	else if (g_str_has_prefix(s, "\xff\xfe") || g_str_has_prefix(s, "\xfe\xff"))
		source->utf16 = g_iconv_open("UTF-8", "UTF-16");
	else if (six && s[0] && s[2] && s[4] && !s[1] && !s[3] && !s[5])
		source->utf16 = g_iconv_open("UTF-8", "UTF-16LE");
	else if (six && !s[0] && !s[2] && !s[4] && s[1] && s[3] && s[5])
		source->utf16 = g_iconv_open("UTF-8", "UTF-16BE");
	if (source->utf16 != (GIConv)-1)
		return NULL;
	source->utf16 = NULL;
	return sr_error_errno("converting from UTF-16");
}

struct sr_error *text_bytes_open(int fd, struct text_bytes **ret)
{
	g_autoptr(text_bytes) source = g_new0(struct text_bytes, 1);
	struct archive *archive = source->archive = archive_read_new();
	struct archive_entry *entry;

	source->file = gzdopen(fd, "rb");
	source->unpacked = g_string_new(NULL);
	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_empty(archive);
	archive_read_support_format_raw(archive);

	int status = archive_read_open(archive, source, NULL, read_block, NULL)
			     ?: archive_read_next_header(archive, &entry);

	if (status < 0)
		return read_failed(source);
	source->at_end = status == ARCHIVE_EOF;
	SR_TRY(unpack_chunk(source));
	SR_TRY(examine_start(source));
	*ret = g_steal_pointer(&source);
	return NULL;
}

static struct sr_error *convert_chunk(struct text_bytes *source, GString *out)
{
	g_autofree char *converted = g_malloc(2 * source->unpacked->len + 1);
	char *from = source->unpacked->str, *to = converted;
	size_t left = source->unpacked->len, room = 2 * left;

	// EINVAL is a character that the next chunk completes.
	if (g_iconv(source->utf16, &from, &left, &to, &room) == (gsize)-1 && errno != EINVAL)
		return sr_error_new(SR_ERR_INPUT, "it starts as UTF-16, but does not go on so");
	g_string_append_len(out, converted, to - converted);
	g_string_erase(source->unpacked, 0, from - source->unpacked->str);
	return NULL;
}

struct sr_error *text_bytes_read(struct text_bytes *source, GString *out)
{
	if (source->unpacked->len < TEXT_CHUNK_BYTES / 2)
		SR_TRY(unpack_chunk(source));
	if (source->utf16)
		return convert_chunk(source, out);
	g_string_append_len(out, source->unpacked->str, source->unpacked->len);
	g_string_truncate(source->unpacked, 0);
	return NULL;
}

struct sr_error *text_bytes_read_rest(struct text_bytes *source, size_t max_bytes, GString *out)
{
	for (size_t before = SIZE_MAX; out->len != before;) {
		before = out->len;
		SR_TRY(text_bytes_read(source, out));
		if (out->len > max_bytes)
			return sr_error_new(SR_ERR_INPUT, "it holds more than %zu bytes of text",
					    max_bytes);
	}
	return NULL;
}
