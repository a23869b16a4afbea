// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "report/report.h"
#include "util/json.h"
#include "util/term.h"

extern const struct command cmd_report;

static const char *const access_names[] = {
	[REPORT_ACCESS_READ] = "read",
	[REPORT_ACCESS_WRITE] = "write",
	[REPORT_ACCESS_FREE] = "free",
};

static json_t *number_or_null(uint64_t number, bool known)
{
	return known ? json_integer((json_int_t)number) : json_null();
}

static json_t *access_to_json(const struct report_access *access)
{
	if (!access->type && !access->has_address)
		return json_null();

	g_autofree char *address = g_strdup_printf("0x%" PRIx64, access->address);

	return json_pack("{ss? ss? so}", "type", access_names[access->type], "address",
			 access->has_address ? address : NULL, "size",
			 number_or_null(access->size, access->size));
}

static json_t *stack_to_json(const struct report_stack *stack)
{
	json_t *frames = json_array();

	array_each(const struct report_frame, frame, stack->frames)
		json_array_append_new(frames,
				      json_pack("{so so so so so sb}", "function",
						json_text(frame->function), "offset",
						number_or_null(frame->offset, frame->size), "size",
						number_or_null(frame->size, frame->size), "file",
						json_text(frame->file), "line",
						number_or_null(frame->line, frame->file), "inline",
						frame->inlined));
	return json_pack("{ss so so so}", "role", stack_role_name(stack->role), "heading",
			 json_text(stack->heading), "access", access_to_json(&stack->access),
			 "frames", frames);
}

static json_t *report_to_json(const struct report *report)
{
	json_t *alternates = json_array(), *stacks = json_array();

	if (!report)
		return json_pack("{sn so sb so}", "title", "alternates", alternates, "corrupted",
				 false, "stacks", stacks);
	for (char **alternate = report->alternates; *alternate; alternate++)
		json_array_append_new(alternates, json_text(*alternate));
	array_each(const struct report_stack, stack, report->stacks)
		json_array_append_new(stacks, stack_to_json(stack));
	return json_pack("{so so sb so ss so so sI so so so}", "title", json_text(report->title),
			 "alternates", alternates, "corrupted", report->corrupted != NULL,
			 "corrupted_reason", json_text(report->corrupted), "kind",
			 report_kind_name(report->kind), "function", json_text(report->function),
			 "comm", json_text(report->comm), "line", (json_int_t)report->first_line,
			 "access", access_to_json(&report->access), "stacks", stacks, "text",
			 json_text(report->text));
}

static void print_access(const struct report_access *access)
{
	if (!access->type && !access->has_address)
		return;
	term_print("access:    %s", access_names[access->type] ?: "fault");
	if (access->size)
		term_print(" of %" PRIu64 " byte%s", access->size, plural(access->size));
	if (access->has_address)
		term_print(" at 0x%" PRIx64, access->address);
	term_print("\n");
}

static void print_stack(const struct report_stack *stack)
{
	term_print("\n%s\n", *stack->heading ? stack->heading : "Stack:");
	array_each(const struct report_frame, frame, stack->frames) {
		term_print("  %s", frame->symbol);
		if (frame->size)
			term_print("+0x%x/0x%x", frame->offset, frame->size);
		if (frame->file)
			term_print(" %s:%u", frame->file, frame->line);
		term_print("%s\n", frame->inlined ? " [inline]" : "");
	}
}

static void print_report(const struct report *report)
{
	term_print_bold("%s\n", report->title);
	for (char **alternate = report->alternates; *alternate; alternate++)
		term_print("also:      %s\n", *alternate);
	if (report->corrupted)
		term_print("corrupted: %s\n", report->corrupted);
	if (report->comm)
		term_print("task:      %s\n", report->comm);
	print_access(&report->access);
	array_each(const struct report_stack, stack, report->stacks)
		print_stack(stack);
}

static struct sr_error *run_report(char **argv, enum exit_status *status)
{
	gboolean text = false;
	const GOptionEntry options[] = {
		{ "text", 0, 0, G_OPTION_ARG_NONE, &text,
		  "Print the report itself, without prefixes and other tasks' lines", NULL },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = { &cmd_report, { options }, .min_words = 1, .max_words = 1 };
	g_auto(args) parsed = { 0 };
	g_autoptr(report) found = NULL;

	SR_TRY(args_parse(&spec, argv, &parsed));
	SR_TRY(report_parse_file(parsed.words[0], &found));
	if (parsed.json) {
		g_autoptr(json_t) json = report_to_json(found);

		json_print(json);
	} else if (!found) {
		term_print("no crash report in %s\n", parsed.words[0]);
	} else if (text) {
		term_print("%s", found->text);
	} else {
		print_report(found);
	}
	return NULL;
}

const struct command cmd_report = {
	.name = "report",
	.usage = "LOG",
	.summary = "Print the title and frames of the crash in a console log",
	.description =
		"The title is the one that syzbot gives the first crash in LOG. LOG may be a\n"
		"console log, dmesg or journal output, or a mail, also in gzip; '-' is standard\n"
		"input. The exit status is 0 whether or not it holds a crash.",
	.run = run_report,
};
