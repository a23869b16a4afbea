// SPDX-License-Identifier: GPL-2.0-or-later
// Programs as text. Results are renamed in order of appearance, so equal programs print alike.
#include "syz/options.h"
#include "syz/syntax.h"

struct printer {
	GString *out;
	unsigned *names; // by result: one more than the number in its name, or 0
	unsigned named;
};

static void print_result(struct printer *p, const char *format, unsigned result)
{
	if (!p->names[result])
		p->names[result] = ++p->named;
	g_string_append_printf(p->out, format, p->names[result] - 1);
}

static void print_number(GString *out, const char *before, uint64_t number)
{
	g_string_append_printf(out, "%s0x%" PRIx64, before, number);
}

static bool is_text(const uint8_t *data, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (!g_ascii_isprint(data[i]) && !g_ascii_isspace(data[i]) && (data[i] || !i))
			return false;
	return len;
}

static void print_text(GString *out, const uint8_t *data, size_t len)
{
	const char *escaped = SYZ_ESCAPE_BYTES;

	g_string_append_c(out, '\'');
	for (size_t i = 0; i < len; i++) {
		const char *special = strchr(escaped, data[i]);

		if (!data[i])
			g_string_append(out, "\\x00");
		else if (special)
			g_string_append_printf(out, "\\%c", SYZ_ESCAPE_LETTERS[special - escaped]);
		else
			g_string_append_c(out, data[i]);
	}
	g_string_append_c(out, '\'');
}

static void print_bytes(GString *out, const struct syz_value *value)
{
	size_t len;
	const uint8_t *data = g_bytes_get_data(value->data, &len);

	if (value->compressed) {
		g_autofree char *encoded = g_base64_encode(data, len);

		g_string_append_printf(out, "\"$%s\"", encoded);
	} else if (is_text(data, len)) {
		print_text(out, data, len);
	} else {
		g_string_append_c(out, '"');
		for (size_t i = 0; i < 2 * len; i++)
			g_string_append_c(out,
					  "0123456789abcdef"[data[i / 2] >> (i % 2 ? 0 : 4) & 15]);
		g_string_append_c(out, '"');
	}
	if (value->size != len)
		g_string_append_printf(out, "/%" PRIu64, value->size);
}

static void print_value(struct printer *p, const struct syz_value *value);

static void print_list(struct printer *p, const char *open, GPtrArray *values, const char *close)
{
	g_string_append(p->out, open);
	for (unsigned i = 0; i < values->len; i++) {
		if (i)
			g_string_append(p->out, ", ");
		print_value(p, values->pdata[i]);
	}
	g_string_append(p->out, close);
}

static void print_value(struct printer *p, const struct syz_value *value)
{
	if (value->defines)
		print_result(p, "<r%u=>", value->defines);
	switch (value->kind) {
	case SYZ_NUMBER:
		print_number(p->out, "", value->number);
		break;
	case SYZ_USE:
		print_result(p, "r%u", value->uses);
		if (value->divisor)
			print_number(p->out, "/", value->divisor);
		if (value->number)
			print_number(p->out, "+", value->number);
		break;
	case SYZ_VMA:
		print_number(p->out, "&(", SYZ_TEXT_BASE + value->number);
		print_number(p->out, "/", value->size);
		g_string_append(p->out, ")=nil");
		break;
	case SYZ_POINTER:
		if (value->placed)
			print_number(p->out, "&(", SYZ_TEXT_BASE + value->number);
		g_string_append(p->out, value->placed ? ")" : "&AUTO");
		if (value->items->len)
			print_list(p, value->any ? "=ANY=" : "=", value->items, "");
		break;
	case SYZ_UNION:
		g_string_append_printf(p->out, "@%s", value->name);
		print_list(p, value->items->len ? "=" : "", value->items, "");
		break;
	case SYZ_BYTES:
		print_bytes(p->out, value);
		break;
	case SYZ_STRUCT:
		print_list(p, "{", value->items, "}");
		break;
	case SYZ_ARRAY:
		print_list(p, "[", value->items, "]");
		break;
	case SYZ_NIL:
	case SYZ_AUTO:
		g_string_append(p->out, value->kind == SYZ_NIL ? "nil" : "AUTO");
		break;
	}
}

static void print_call(struct printer *p, const struct syz_call *call)
{
	if (call->defines)
		print_result(p, "r%u = ", call->defines);
	g_string_append(p->out, call->name);
	print_list(p, "(", call->args, ")");
	if (call->rerun || call->fail_nth)
		g_string_append_printf(p->out, " (%s%s: %u)", call->async ? "async, " : "",
				       call->rerun ? "rerun" : "fail_nth",
				       call->rerun ?: call->fail_nth);
	else if (call->async)
		g_string_append(p->out, " (async)");
	if (call->comment && *call->comment)
		g_string_append_printf(p->out, " # %s", call->comment);
	g_string_append_c(p->out, '\n');
}

char *syz_prog_print(const struct syz_prog *prog)
{
	g_autofree unsigned *names = g_new0(unsigned, prog->last_result + 1);
	struct printer printer = { .out = g_string_new(NULL), .names = names };
	unsigned process = 0;

	syz_header_print(printer.out, &prog->options);
	ptr_array_each(struct syz_call, call, prog->calls) {
		if (call->process != process)
			g_string_append(printer.out, SYZ_NEXT_PROCESS "\n");
		process = call->process;
		print_call(&printer, call);
	}
	return g_string_free(printer.out, false);
}
