// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/text_mail.h"

/** Parts within parts: real mail has two or three levels. Deeper ones are read as plain text. */
#define MAX_BOUNDARIES 16
#define MAX_HEADER_BYTES (1 << 20)
/** RFC 2045 allows 76 columns; quoting adds a few. */
#define MAX_ENCODED_COLUMNS 80

enum transfer {
	TRANSFER_PLAIN,
	TRANSFER_QUOTED_PRINTABLE,
	TRANSFER_BASE64,
	TRANSFER_SKIP, // a part that is not plain text
};

struct text_mail {
	GString *header; // NULL outside a header
	GPtrArray *boundaries;
	enum transfer transfer;
	bool flowed, delete_space; // RFC 3676
	bool continued; // the last line was flowed, so this one's quote marks are not text
	int base64_state;
	unsigned base64_save;
	bool quoted, in_signature;
};

static bool search(const char *pattern, const char *text)
{
	return g_regex_match_simple(pattern, text,
				    G_REGEX_RAW | G_REGEX_MULTILINE | G_REGEX_CASELESS, 0);
}

static bool is_escape(const char *s)
{
	return s[0] == '=' && g_ascii_isxdigit(s[1]) && g_ascii_isxdigit(s[2]) &&
	       !g_ascii_islower(s[1]) && !g_ascii_islower(s[2]);
}

static bool has_header(char **lines)
{
	bool known = false;

	for (char **line = lines; *line && **line; line++) {
		size_t name = strcspn(*line, ": \t");

		if (line == lines && g_str_has_prefix(*line, "From "))
			continue;
		if (name ? (*line)[name] != ':' : line == lines)
			return false;
		known = known || search("^(From|Subject|Message-ID|Content-[a-z-]+):", *line);
	}
	return known;
}

/** A body that was saved without its header: each "=" is an escape, and no line is long. */
static bool is_quoted_printable(char **lines)
{
	bool evidence = false;

	for (char **line = lines; *line; line++) {
		size_t len = strlen(*line);

		if (len > MAX_ENCODED_COLUMNS)
			return false;
		for (const char *s = *line; (s = strchr(s, '=')); s++) {
			if (s[1] && !is_escape(s))
				return false;
			evidence |= s[1] ? g_str_has_prefix(s, "=3D") : len > 70;
		}
	}
	return evidence;
}

static bool is_quoted(char **lines)
{
	bool first = true;

	for (char **line = lines; *line; line++) {
		if (**line == '>' && (first || (line[1] && line[1][0] == '>')))
			return true;
		first = first && (!**line || g_str_has_suffix(*line, "wrote:"));
	}
	return false;
}

struct text_mail *text_mail_detect(const char *start, size_t len)
{
	g_autofree char *sample = g_strndup(start, len);
	g_auto(GStrv) lines = g_strsplit(sample, "\n", -1);
	unsigned n_lines = g_strv_length(lines);

	if (n_lines > 1) // it may be cut anywhere
		g_clear_pointer(&lines[n_lines - 1], g_free);
	for (char **line = lines; *line; line++)
		(*line)[strcspn(*line, "\r")] = '\0';

	bool header = has_header(lines), quoted = is_quoted(lines);
	bool encoded = !header && is_quoted_printable(lines);

	if (!header && !quoted && !encoded)
		return NULL;

	struct text_mail *mail = g_new0(struct text_mail, 1);

	mail->header = header ? g_string_new(NULL) : NULL;
	mail->boundaries = g_ptr_array_new_with_free_func(g_free);
	mail->transfer = encoded ? TRANSFER_QUOTED_PRINTABLE : TRANSFER_PLAIN;
	mail->quoted = quoted || header;
	return mail;
}

void text_mail_free(struct text_mail *mail)
{
	if (!mail)
		return;
	if (mail->header)
		g_string_free(mail->header, true);
	g_ptr_array_unref(mail->boundaries);
	g_free(mail);
}

static void end_header(struct text_mail *mail)
{
	g_autofree char *header = g_string_free(g_steal_pointer(&mail->header), false);
	const char *boundary = strcasestr(header, "boundary=");

	mail->transfer = TRANSFER_PLAIN;
	if (search("^Content-Transfer-Encoding:\\s*quoted-printable", header))
		mail->transfer = TRANSFER_QUOTED_PRINTABLE;
	if (search("^Content-Transfer-Encoding:\\s*base64", header))
		mail->transfer = TRANSFER_BASE64;
	if (search("^Content-Type:\\s*(text/html|image/|application/(x-)?(gzip|pgp))", header))
		mail->transfer = TRANSFER_SKIP;
	mail->flowed = search("format=\"?flowed", header);
	mail->delete_space = search("delsp=\"?yes", header);
	mail->base64_state = mail->base64_save = 0;
	mail->in_signature = false;
	if (boundary && mail->boundaries->len < MAX_BOUNDARIES) {
		boundary += strlen("boundary=");
		boundary += *boundary == '"';
		g_ptr_array_add(
			mail->boundaries,
			g_strdup_printf("--%.*s", (int)strcspn(boundary, "\";\n"), boundary));
		mail->transfer = TRANSFER_SKIP; // the note for readers without MIME
	}
}

static bool take_boundary(struct text_mail *mail, const char *line)
{
	ptr_array_each(const char, boundary, mail->boundaries) {
		if (!g_str_has_prefix(line, boundary))
			continue;
		mail->transfer = TRANSFER_SKIP;
		if (!streq(line + strlen(boundary), "--"))
			mail->header = g_string_new(NULL);
		return true;
	}
	return false;
}

/** Returns false if the line ends in a soft break. */
static bool decode_quoted_printable(const char *s, GString *out)
{
	for (; *s; s++) {
		if (*s == '=' && !s[1 + strspn(s + 1, " \t")])
			return false;
		if (is_escape(s)) {
			g_string_append_c(out, g_ascii_xdigit_value(s[1]) << 4 |
						       g_ascii_xdigit_value(s[2]));
			s += 2;
		} else {
			g_string_append_c(out, *s);
		}
	}
	return true;
}

static void decode_base64(struct text_mail *mail, const char *line, GString *out)
{
	size_t len = strlen(line), start = out->len;

	g_string_set_size(out, start + len + 3);
	len = g_base64_decode_step(line, len, (guchar *)out->str + start, &mail->base64_state,
				   &mail->base64_save);
	g_string_truncate(out, start + len);
}

void text_mail_decode(struct text_mail *mail, const char *line, GString *out)
{
	if (mail->header) {
		if (!*line)
			end_header(mail);
		else if (mail->header->len < MAX_HEADER_BYTES)
			g_string_append_printf(mail->header, "%s\n", line);
		return;
	}
	if (take_boundary(mail, line)) {
		if (out->len)
			g_string_append_c(out, '\n');
		return;
	}
	if (mail->transfer == TRANSFER_SKIP)
		return;
	if (mail->transfer == TRANSFER_BASE64)
		return decode_base64(mail, line, out);

	if (mail->continued)
		line += strspn(line, ">");
	if (mail->flowed && *line == ' ')
		line++;
	mail->continued = false;
	if (mail->transfer == TRANSFER_PLAIN)
		g_string_append(out, line);
	else if (!decode_quoted_printable(line, out))
		return;
	mail->continued = mail->flowed && out->len && out->str[out->len - 1] == ' ' &&
			  !streq(line, "-- ") && line[strspn(line, "> ")];
	if (!mail->continued)
		g_string_append_c(out, '\n');
	else if (mail->delete_space)
		g_string_truncate(out, out->len - 1);
}

const char *text_mail_unquote(struct text_mail *mail, const char *line)
{
	if (mail->quoted && *line == '>') {
		mail->in_signature = false;
		// KASAN's memory dump has a '>' of its own, before the address that faulted.
		while (*line == '>' && !g_str_has_prefix(line, ">ffff"))
			line += line[1] == ' ' ? 2 : 1;
		return line;
	}
	mail->in_signature |= streq(line, "-- ");
	if (mail->in_signature || (mail->quoted && g_str_has_suffix(line, "wrote:")))
		return NULL;
	return line;
}
