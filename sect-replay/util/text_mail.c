// SPDX-License-Identifier: GPL-2.0-or-later
// GMime parses the mail and decodes its parts. It leaves format=flowed and quoting to its callers.
#include "util/text_mail.h"

#include <gmime/gmime.h>

struct decoder {
	const char *counted; // how far into the mail @line_number has counted
	const char *mail;
	size_t line_number;
	GString *text;
	GArray *line_numbers;
};

static bool matches(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static bool has_header(const char *start)
{
	return matches("(?i)\\A(From .*\n)?([^:\\s]+:.*\n([ \t].*\n)*+)*?"
		       "(From|Subject|Message-ID|Content-[a-z-]+):.*\n"
		       "(([^:\\s]+:|[ \t]).*\n)*+(\r?\n|.*\\z)",
		       start);
}

bool text_is_mail(const char *start)
{
	// In a body that was saved without its header, each "=" is an escape and no line is long.
	return has_header(start) || (!matches("^.{81}|=(?![0-9A-F]{2}|\r?$|.\\z)", start) &&
				     matches("=3D|^.{70,}=\r?$", start));
}

bool text_is_quoted(const char *start)
{
	return has_header(start) || matches("\\A((.*wrote:)?\r?\n)*+>|^>.*\n>", start);
}

static void append(struct decoder *decoder, const char *data, size_t len)
{
	GString *text = decoder->text;

	for (size_t i = 0; i < len; i++) {
		if (!text->len || text->str[text->len - 1] == '\n')
			g_array_append_val(decoder->line_numbers, decoder->line_number);
		g_string_append_c(text, data[i]);
	}
}

/** RFC 3676: a line that ends in a space goes on in the next, which repeats its quote marks. */
static void append_flowed(struct decoder *decoder, const char *line, bool delete_space)
{
	const GString *text = decoder->text;

	if (text->len && text->str[text->len - 1] != '\n')
		line += strspn(line, ">");
	line += *line == ' ';

	size_t len = strcspn(line, "\r\n");
	bool flows = matches("^(?!-- \r?$).*[^> ].* \r?$", line);

	append(decoder, line, flows ? len - delete_space : strlen(line));
}

static bool has_parameter(GMimeObject *part, const char *name, const char *value)
{
	return !g_ascii_strcasecmp(g_mime_object_get_content_type_parameter(part, name) ?: "",
				   value);
}

static void decode_part(GMimeObject *parent, GMimeObject *part, void *context)
{
	struct decoder *decoder = context;
	g_autofree char *type =
		g_mime_content_type_get_mime_type(g_mime_object_get_content_type(part));

	if (GMIME_IS_MESSAGE_PART(part) && GMIME_MESSAGE_PART(part)->message)
		g_mime_message_foreach(GMIME_MESSAGE_PART(part)->message, decode_part, decoder);
	if (!GMIME_IS_PART(part) || !GMIME_PART(part)->content ||
	    matches("(?i)^(text/html|image/|application/(x-)?(gzip|pgp))", type))
		return;

	// The part is decoded a line at a time, so that messages can cite the mail's own lines.
	GMimeDataWrapper *content = GMIME_PART(part)->content;
	const char *at = decoder->mail + content->stream->bound_start;
	const char *end = at + g_mime_stream_length(content->stream);
	GMimeEncoding state;

	g_mime_encoding_init_decode(&state, content->encoding);
	for (size_t len; at < end; at += len) {
		len = (const char *)(memchr(at, '\n', end - at) ?: end - 1) + 1 - at;
		for (; decoder->counted < at; decoder->counted++)
			decoder->line_number += *decoder->counted == '\n';

		g_autofree char *line = g_malloc0(g_mime_encoding_outlen(&state, len) + 4);
		size_t decoded = g_mime_encoding_step(&state, at, len, line);

		if (has_parameter(part, "format", "flowed") &&
		    content->encoding != GMIME_CONTENT_ENCODING_BASE64)
			append_flowed(decoder, line, has_parameter(part, "delsp", "yes"));
		else
			append(decoder, line, decoded);
	}
	if (decoder->text->len && decoder->text->str[decoder->text->len - 1] != '\n')
		append(decoder, "\n", 1);
}

void text_mail_decode(GString *mail, GArray *line_numbers)
{
	static gsize started;
	bool bare = !has_header(mail->str);

	if (g_once_init_enter(&started)) {
		g_mime_init();
		g_once_init_leave(&started, 1);
	}
	if (bare)
		g_string_prepend(mail, "Content-Transfer-Encoding: quoted-printable\n\n");

	g_autoptr(GString) text = g_string_new(NULL);
	struct decoder decoder = { mail->str, mail->str, bare ? -1 : 1, text, line_numbers };
	GMimeStream *stream = g_mime_stream_mem_new_with_buffer(mail->str, mail->len);
	GMimeParser *parser = g_mime_parser_new_with_stream(stream);
	GMimeMessage *message = g_mime_parser_construct_message(parser, NULL);

	if (message)
		g_mime_message_foreach(message, decode_part, &decoder);
	else
		append(&decoder, mail->str, mail->len);
	g_clear_object(&message);
	g_object_unref(parser);
	g_object_unref(stream);
	g_string_append_len(g_string_truncate(mail, 0), text->str, text->len);
}

const char *text_mail_unquote(const char *line, bool *in_signature)
{
	if (*line != '>') {
		*in_signature |= streq(line, "-- ");
		return *in_signature || g_str_has_suffix(line, "wrote:") ? NULL : line;
	}
	*in_signature = false;
	// KASAN's memory dump has a '>' of its own, before the address that faulted.
	while (*line == '>' && !g_str_has_prefix(line, ">ffff"))
		line += line[1] == ' ' ? 2 : 1;
	return line;
}
