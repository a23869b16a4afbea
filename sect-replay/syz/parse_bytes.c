// SPDX-License-Identifier: GPL-2.0-or-later
// The three spellings of bytes: 'text', "hex" and "$base64".
#include "syz/syntax.h"

#define EXCERPT_BYTES 24

struct sr_error *syz_parse_expected(const struct syz_parser *p, const char *what)
{
	int len = 0;

	while (len < EXCERPT_BYTES && p->at + len < p->end && p->at[len] != '\n')
		len++;
	if (!len)
		return sr_error_new(SR_ERR_INPUT, "expected %s before the end of the line", what);
	return sr_error_new(SR_ERR_INPUT, "expected %s at \"%.*s\"", what, len, p->at);
}

static bool take_hex_pair(struct syz_parser *p, GByteArray *out)
{
	if (p->end - p->at < 2 || !g_ascii_isxdigit(p->at[0]) || !g_ascii_isxdigit(p->at[1]))
		return false;

	uint8_t byte = g_ascii_xdigit_value(p->at[0]) << 4 | g_ascii_xdigit_value(p->at[1]);

	g_byte_array_append(out, &byte, 1);
	p->at += 2;
	return true;
}

static struct sr_error *take_escape(struct syz_parser *p, GByteArray *out)
{
	const char *letters = SYZ_ESCAPE_LETTERS;
	char letter = p->at < p->end ? *p->at : 0;
	const char *known = letter ? strchr(letters, letter) : NULL;

	if (!known && letter != 'x')
		return syz_parse_expected(p, "an escape such as \\x00");
	p->at++;
	if (known)
		g_byte_array_append(out, (const uint8_t *)&SYZ_ESCAPE_BYTES[known - letters], 1);
	else if (!take_hex_pair(p, out))
		return syz_parse_expected(p, "two hex digits after \\x");
	return NULL;
}

static struct sr_error *take_text(struct syz_parser *p, GByteArray *out)
{
	while (p->at < p->end && *p->at != '\'' && *p->at != '\n') {
		if (*p->at++ == '\\')
			SR_TRY(take_escape(p, out));
		else
			g_byte_array_append(out, (const uint8_t *)p->at - 1, 1);
	}
	// Whether a line break stands for a blank cannot be known, so text is not joined.
	if (p->at == p->end || *p->at != '\'')
		return syz_parse_expected(p, "a closing ' (was the line cut or wrapped?)");
	p->at++;
	return NULL;
}

static struct sr_error *take_encoded(struct syz_parser *p, bool base64, GByteArray *out)
{
	g_autoptr(GString) digits = g_string_new(NULL);

	for (; p->at < p->end; p->at++) {
		char c = *p->at;

		if (base64 ? g_ascii_isalnum(c) || c == '+' || c == '/' || c == '='
			   : g_ascii_isxdigit(c))
			g_string_append_c(digits, c);
		else if (c == '\n')
			p->line++;
		else if (c != '\r')
			break;
	}
	if (p->at == p->end || *p->at != '"')
		return syz_parse_expected(p, base64 ? "base64" : "hex digits or a closing \"");
	if (digits->len % (base64 ? 4 : 2))
		return syz_parse_expected(p, "another digit");
	p->at++;

	struct syz_parser hex = { .at = digits->str, .end = digits->str + digits->len };
	size_t len = 0;

	if (base64 && digits->len)
		g_base64_decode_inplace(digits->str, &len);
	g_byte_array_append(out, (uint8_t *)digits->str, len);
	while (!base64 && take_hex_pair(&hex, out))
		;
	return NULL;
}

struct sr_error *syz_parse_bytes(struct syz_parser *p, struct syz_value *value)
{
	g_autoptr(GByteArray) out = g_byte_array_new();

	if (*p->at++ == '\'') {
		SR_TRY(take_text(p, out));
	} else {
		value->compressed = p->at < p->end && *p->at == '$';
		p->at += value->compressed;
		SR_TRY(take_encoded(p, value->compressed, out));
	}
	value->kind = SYZ_BYTES;
	value->size = out->len;
	value->data = g_byte_array_free_to_bytes(g_steal_pointer(&out));
	return NULL;
}
