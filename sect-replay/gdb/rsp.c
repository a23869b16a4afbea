// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/rsp.h"

#define ESCAPE '}'
#define ESCAPE_XOR 0x20
#define RUN '*'
#define RUN_BIAS 29 // a run's count is sent as the character count + 29

static uint8_t checksum(const char *data, size_t len)
{
	uint8_t sum = 0;

	for (size_t i = 0; i < len; i++)
		sum += (uint8_t)data[i];
	return sum;
}

static bool expand(const char *data, size_t len, bool runs, GString *payload)
{
	g_string_truncate(payload, 0);
	for (size_t i = 0; i < len && payload->len <= RSP_MAX_PAYLOAD; i++) {
		if (!runs || data[i] != RUN) {
			g_string_append_c(payload, data[i]);
			continue;
		}
		if (!payload->len || ++i == len || !g_ascii_isprint(data[i]))
			return false;
		for (int n = data[i] - RUN_BIAS; n > 0; n--)
			g_string_append_c(payload, payload->str[payload->len - 1]);
	}
	return payload->len <= RSP_MAX_PAYLOAD;
}

// @buf starts with '$'.
static enum rsp_kind decode_packet(const char *buf, size_t len, bool runs, GString *payload,
				   size_t *consumed)
{
	size_t end = 1;
	uint8_t sum;

	*consumed = 0;
	for (; end < len && buf[end] != '#'; end++) {
		// A second '$' starts the next packet, so this one was cut short.
		if (buf[end] == '$' || end > RSP_MAX_PAYLOAD) {
			*consumed = end;
			return RSP_CORRUPT;
		}
	}
	if (end + 3 > len)
		return RSP_INCOMPLETE;
	*consumed = end + 3;
	if (!rsp_parse_hex(buf + end + 1, &sum, 1) || sum != checksum(buf + 1, end - 1))
		return RSP_CORRUPT;
	return expand(buf + 1, end - 1, runs, payload) ? RSP_PACKET : RSP_CORRUPT;
}

enum rsp_kind rsp_decode(const char *buf, size_t len, bool runs, GString *payload, size_t *consumed)
{
	for (size_t i = 0; i < len; i++) {
		enum rsp_kind kind;

		*consumed = i + 1;
		switch (buf[i]) {
		case '+':
			return RSP_ACK;
		case '-':
			return RSP_NAK;
		case '\003':
			return RSP_INTERRUPT;
		case '$':
			kind = decode_packet(buf + i, len - i, runs, payload, consumed);
			*consumed += i;
			return kind;
		default:
			break;
		}
	}
	*consumed = len;
	return RSP_INCOMPLETE;
}

void rsp_encode(GString *out, const char *payload, size_t len)
{
	g_string_append_c(out, '$');
	g_string_append_len(out, payload, (gssize)len);
	g_string_append_printf(out, "#%02x", checksum(payload, len));
}

void rsp_append_escaped(GString *out, const void *data, size_t len)
{
	for (const char *at = data; len; len--, at++) {
		bool special = *at == '$' || *at == '#' || *at == ESCAPE || *at == RUN;

		if (special)
			g_string_append_c(out, ESCAPE);
		g_string_append_c(out, special ? *at ^ ESCAPE_XOR : *at);
	}
}

void rsp_append_hex(GString *out, const void *data, size_t len)
{
	static const char digits[] = "0123456789abcdef";

	for (const uint8_t *at = data; len; len--, at++) {
		g_string_append_c(out, digits[*at >> 4]);
		g_string_append_c(out, digits[*at & 0xf]);
	}
}

bool rsp_parse_hex(const char *text, void *data, size_t len)
{
	for (uint8_t *at = data; len; len--, text += 2) {
		if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
			return false;
		*at++ = g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]);
	}
	return true;
}

char *rsp_parse_text(const char *hex)
{
	size_t digits = strlen(hex);
	g_autofree char *text = g_malloc0(digits / 2 + 1);

	if (digits % 2 || !rsp_parse_hex(hex, text, digits / 2))
		return NULL;
	return g_steal_pointer(&text);
}

const char *rsp_parse_numbers(const char *text, uint64_t *numbers, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		if ((i && *text++ != ',') || !g_ascii_isxdigit(*text))
			return NULL;
		for (numbers[i] = 0; g_ascii_isxdigit(*text); text++) {
			if (numbers[i] >> 60)
				return NULL;
			numbers[i] = numbers[i] << 4 | g_ascii_xdigit_value(*text);
		}
	}
	return text;
}

// One action, after its ';'. Returns what follows it, or NULL.
static const char *parse_action(const char *text, struct rsp_resume *action)
{
	char letter = *text;
	uint64_t signal;

	if (!letter || !strchr("cCsS", letter))
		return NULL;
	*action = (struct rsp_resume){ .step = g_ascii_tolower(letter) == 's' };
	text = g_ascii_isupper(letter) ? rsp_parse_numbers(text + 1, &signal, 1) : text + 1;
	if (!text || *text != ':')
		return text;
	if (g_str_has_prefix(text, ":-1"))
		return text + strlen(":-1");
	return rsp_parse_numbers(text + 1, &action->thread, 1);
}

bool rsp_parse_resume(const char *actions, struct rsp_resume *ret)
{
	bool others_run = false;

	if (*actions != ';')
		return false;
	// For each thread the leftmost action that matches applies, and one with no id matches all.
	for (bool first = true, all_matched = false; *actions == ';'; first = false) {
		struct rsp_resume action;

		actions = parse_action(actions + 1, &action);
		if (!actions)
			return false;
		if (all_matched || (!first && action.thread == ret->thread))
			continue;
		all_matched = !action.thread;
		others_run |= !first || all_matched;
		if (first || (action.step && !ret->step))
			*ret = action;
	}
	ret->alone = !others_run;
	return !*actions;
}
