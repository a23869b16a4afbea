// SPDX-License-Identifier: GPL-2.0-or-later
// A C reproducer is the interpreter's own runtime, with the bytecode spelt out as statements.
#include "syz/code.h"
#include "syz/lower.h"
#include "util/assets.h"

#define BYTES_PER_LINE 24

static const char main_once[] = "\trun_program();\n";
static const char main_for_ever[] = "\tfor (unsigned round = 0;; round++) {\n"
				    "\t\tif (in_child()) {\n"
				    "\t\t\tenter_new_folder(round);\n"
				    "\t\t\tsys(alarm, 5 * header->slowdown);\n"
				    "\t\t\trun_program();\n"
				    "\t\t}\n"
				    "\t\tsys(wait4, -1, 0, __WALL, 0);\n"
				    "\t}\n";

// Nothing in a program may end a comment or join it to the next line, and long lines are cut.
static void write_comment(GString *out, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line && **line; line++) {
		g_autofree char *shown = g_strndup(*line, 200);

		for (char *c = shown; *c; c++)
			if (!g_ascii_isprint(*c) || (*c == '?' && c[1] == '?'))
				*c = '.';
		g_strchomp(shown);
		g_string_append_printf(out, "//   %s%s\n", shown,
				       strlen(*line) > 200 || g_str_has_suffix(shown, "\\") ? " ..."
											    : "");
	}
}

static void write_operand(GString *out, const struct code_op *op)
{
	if (op->slot)
		g_string_append_printf(out, "result_or(%u, %#llx, %llu, %llu)", op->slot, op->value,
				       op->divisor, op->addend);
	else
		g_string_append_printf(out, "%#llx", op->value);
}

static void write_copy(GString *out, const struct code_op *op, const uint8_t *bytes)
{
	g_string_append_printf(out, "\t\tcopy(%#llx, \"", op->where);
	for (unsigned i = 0; i < op->size; i++) {
		if (i && i % BYTES_PER_LINE == 0)
			g_string_append(out, "\"\n\t\t     \"");
		if (g_ascii_isprint(bytes[i]) && !strchr("\"\\?", bytes[i]))
			g_string_append_c(out, bytes[i]);
		else
			g_string_append_printf(out, "\\%03o", bytes[i]);
	}
	g_string_append_printf(out, "\", %u);\n", op->size);
}

static void write_op(GString *out, const struct syz_code *code, const struct code_op *op)
{
	static const char *const formats[] = { "LITTLE", "BIG", "DECIMAL", "HEX", "OCTAL" };

	if (op->kind == CODE_COPY) {
		write_copy(out, op, code->bytes + op->value);
	} else if (op->kind == CODE_LOAD) {
		g_string_append_printf(out, "\t\tset_result(%u, load(%#llx, %u));\n", op->slot,
				       op->where, op->size);
	} else if (op->kind == CODE_STORE) {
		g_string_append_printf(out, "\t\tstore(%#llx, %u, CODE_%s, ", op->where, op->size,
				       formats[op->format]);
		write_operand(out, op);
		g_string_append(out, ");\n");
	} else if (op->slot || op->value) {
		g_string_append_printf(out, "\t\targs[%llu] = ", op->where);
		write_operand(out, op);
		g_string_append(out, ";\n");
	}
}

static void write_switch(GString *out, const struct syz_code *code, bool loads)
{
	g_string_append(out, "{\n\tswitch (index) {\n");
	for (unsigned i = 0; i < code->header->n_calls; i++) {
		g_autoptr(GString) body = g_string_new(NULL);

		syz_code_each_op(op, code, &code->calls[i]) if ((op->kind == CODE_LOAD) == loads)
			write_op(body, code, op);
		if (body->len)
			g_string_append_printf(out, "\tcase %u:\n%s\t\tbreak;\n", i, body->str);
	}
	g_string_append(out, "\t}\n}\n");
}

static void write_tables(GString *out, const struct syz_code *code)
{
	const struct code_header *header = code->header;

	g_string_append_printf(out,
			       "\nstatic const struct code_header program = {\n"
			       "\t.flags = %#x, .slowdown = %u, .n_processes = %u, .n_calls = %u\n"
			       "};\n\n"
			       "// nr, process, async, expect, rerun, fail_nth, result, line\n"
			       "static const struct code_call program_calls[] = {\n",
			       header->flags, header->slowdown, header->n_processes,
			       header->n_calls);
	for (const struct code_call *c = code->calls; c < code->calls + header->n_calls; c++)
		g_string_append_printf(out, "\t{ %u, %u, %u, %u, %u, %u, %u, %u, 0, 0 },\n", c->nr,
				       c->process, c->async, c->expect, c->rerun, c->fail_nth,
				       c->result, c->line);
	g_string_append(out, "};\n");
}

struct sr_error *syz_write_c(const struct syz_table *table, const struct syz_prog *prog, char **ret)
{
	g_autoptr(GBytes) lowered = NULL;

	SR_TRY(syz_lower(table, prog, &lowered));

	struct syz_code code = syz_code_view(lowered);
	g_autofree char *text = syz_prog_print(prog);
	GString *out =
		g_string_new("// SPDX-License-Identifier: GPL-2.0-or-later\n"
			     "// Written by sect-replay, for x86-64. It may crash the kernel.\n"
			     "// Build it with cc -static. The program, at the end, is:\n");

	write_comment(out, text);
	g_string_append_printf(out, "\n%s", asset_get("guest/syz-runtime.c")->data);
	write_tables(out, &code);
	g_string_append(out, "\nstatic void prepare(unsigned index, __u64 *args)\n");
	write_switch(out, &code, false);
	g_string_append(out, "\nstatic void collect(unsigned index)\n");
	write_switch(out, &code, true);
	g_string_append_printf(
		out,
		"\nint main(void)\n{\n\theader = &program;\n\tcalls = program_calls;\n"
		"\tset_up_machine(header->flags);\n%s}\n",
		prog->options.repeat ? main_for_ever : main_once);
	*ret = g_string_free(out, false);
	return NULL;
}
