// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "util/file.h"
#include "util/text_bytes.h"
#include "util/text_mail.h"

/** A mail is decoded as a whole, in memory. */
#define MAX_MAIL_BYTES (256 << 20)

struct text_reader {
	char *name;
	unsigned flags;
	struct text_bytes *source;
	GString *chunk;
	size_t offset; // of what is unread in @chunk
	bool at_end;
	bool bare_cr; // lines end in CR alone
	GString *line;
	size_t lines_read;
	GArray *mail_lines; // for a mail: where in the file each decoded line began
	bool quoted, in_signature;
};

void text_close(struct text_reader *reader)
{
	if (!reader)
		return;
	text_bytes_free(reader->source);
	g_string_free(reader->chunk, true);
	g_string_free(reader->line, true);
	g_array_unref(reader->mail_lines);
	g_free(reader->name);
	g_free(reader);
}

static struct sr_error *next_chunk(struct text_reader *reader)
{
	reader->offset = 0;
	g_string_truncate(reader->chunk, 0);
	SR_TRY(sr_error_wrap(text_bytes_read(reader->source, reader->chunk), "%s", reader->name));
	reader->at_end = !reader->chunk->len;
	return NULL;
}

static struct sr_error *reader_create(const char *name, int fd, unsigned flags,
				      struct text_reader **ret)
{
	if (fd < 0)
		return sr_error_new(SR_ERR_INPUT, "%s: %s", name, g_strerror(errno));

	g_autoptr(text_reader) reader = g_new0(struct text_reader, 1);

	reader->name = g_strdup(name);
	reader->flags = flags;
	reader->chunk = g_string_new(NULL);
	reader->line = g_string_new(NULL);
	reader->mail_lines = g_array_new(FALSE, FALSE, sizeof(size_t));
	SR_TRY(sr_error_wrap(text_bytes_open(fd, &reader->source), "%s", name));
	SR_TRY(next_chunk(reader));

	GString *start = reader->chunk;

	reader->bare_cr = !memchr(start->str, '\n', start->len) &&
			  memchr(start->str, '\r', MAX(start->len, 1) - 1);
	reader->quoted = text_is_quoted(start->str);
	if (text_is_mail(start->str)) {
		SR_TRY(sr_error_wrap(text_bytes_read_rest(reader->source, MAX_MAIL_BYTES, start),
				     "%s", name));
		text_mail_decode(start, reader->mail_lines);
	}
	*ret = g_steal_pointer(&reader);
	return NULL;
}

struct sr_error *text_open(const char *path, unsigned flags, struct text_reader **ret)
{
	bool standard = streq(path, "-");
	int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
			  : open(path, O_RDONLY | O_CLOEXEC);

	return reader_create(standard ? "standard input" : path, fd, flags, ret);
}

struct sr_error *text_open_bytes(const char *name, GBytes *bytes, unsigned flags,
				 struct text_reader **ret)
{
	int fd = file_in_memory(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));

	return reader_create(name, fd, flags, ret);
}

static struct sr_error *limit_line(const struct text_reader *reader, GString *line)
{
	if (line->len <= TEXT_MAX_LINE_BYTES)
		return NULL;
	if (!(reader->flags & TEXT_CUT_LONG_LINES))
		return sr_error_new(SR_ERR_INPUT, "%s:%zu: the line is longer than %d MiB",
				    reader->name, reader->lines_read + 1,
				    TEXT_MAX_LINE_BYTES >> 20);
	g_string_truncate(line, TEXT_MAX_LINE_BYTES);
	return NULL;
}

/** Drop NULs, colour codes and the CRs at the end. */
static void clean_line(GString *line)
{
	size_t len = line->len;

	if (strcspn(line->str, "\033") < len) {
		char *to = line->str;

		for (const char *s = line->str; s < line->str + line->len; s++) {
			size_t code = s[0] == '\033' && s[1] == '['
					      ? 2 + strspn(s + 2, "0123456789;")
					      : 0;

			if (code && (s[code] == 'm' || s[code] == 'K'))
				s += code;
			else if (*s)
				*to++ = *s;
		}
		len = to - line->str;
	}
	while (len && line->str[len - 1] == '\r')
		len--;
	g_string_truncate(line, len);
}

/** Read the next line into @reader->line. */
static struct sr_error *next_line(struct text_reader *reader, bool *found)
{
	*found = false;
	g_string_truncate(reader->line, 0);
	while (!reader->at_end) {
		const char *start = reader->chunk->str + reader->offset;
		size_t left = reader->chunk->len - reader->offset;
		const char *end = memchr(start, reader->bare_cr ? '\r' : '\n', left);

		*found |= left > 0;
		g_string_append_len(reader->line, start, end ? (size_t)(end - start) : left);
		SR_TRY(limit_line(reader, reader->line));
		if (end) {
			reader->offset += end - start + 1;
			break;
		}
		SR_TRY(next_chunk(reader));
	}
	reader->lines_read += *found;
	clean_line(reader->line);
	return NULL;
}

struct sr_error *text_next(struct text_reader *reader, const char **line, size_t *len)
{
	bool found;

	do {
		SR_TRY(next_line(reader, &found));
		*line = reader->line->str;
		if (reader->quoted)
			*line = text_mail_unquote(*line, &reader->in_signature);
	} while (found && !*line);
	if (!found)
		*line = NULL;
	if (len)
		*len = found ? reader->line->len - (*line - reader->line->str) : 0;
	return NULL;
}

size_t text_line_number(const struct text_reader *reader)
{
	size_t n = reader->lines_read;

	return n && n <= reader->mail_lines->len ? g_array_index(reader->mail_lines, size_t, n - 1)
						 : n;
}

struct sr_error *text_read_all(struct text_reader *reader, size_t max_bytes, char **ret)
{
	g_autoptr(GString) all = g_string_new(NULL);

	for (;;) {
		const char *line;
		size_t len;

		SR_TRY(text_next(reader, &line, &len));
		if (!line)
			break;
		if (len >= max_bytes - all->len)
			return sr_error_new(SR_ERR_INPUT,
					    "%s: it holds more than %zu bytes of text",
					    reader->name, max_bytes);
		g_string_append_c(g_string_append_len(all, line, len), '\n');
	}
	*ret = g_string_free(g_steal_pointer(&all), false);
	return NULL;
}
