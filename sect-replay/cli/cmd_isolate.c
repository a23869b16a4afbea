// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/conflict.h"
#include "analysis/describe.h"
#include "cli/command.h"
#include "cli/kernel_opts.h"
#include "cli/program_opts.h"
#include "cli/verdict.h"
#include "trace/capture.h"
#include "isolate/isolate.h"
#include "util/file.h"
#include "util/json.h"
#include "util/term.h"

#define SHOWN_DIFFERENCES 5
#define SHOWN_CHANNELS 3

extern const struct command cmd_isolate;

static json_t *access_json(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	const struct source_frame *frame = describe_frame(st, run, event);
	g_autofree char *call = describe_call(st, run, event->call);

	return json_pack("{s:o, s:o, s:o, s:o}", "call", json_text(call), "function",
			 json_text(frame ? frame->function : NULL), "file",
			 json_text(frame ? frame->file : NULL), "line",
			 frame && frame->line ? json_integer(frame->line) : json_null());
}

static void print_json(struct symtab *st, const struct isolation *result, const char *trace)
{
	const struct run *run = result->run;
	json_t *differences = json_array(), *channels = json_array();

	array_each(struct difference, difference, result->differences)
		json_array_append_new(differences,
				      json_pack("{s:o, s:o, s:o}", "what",
						json_text(difference->what), "alone",
						json_text(difference->alone), "with_sender",
						json_text(difference->beside)));
	array_each(struct conflict, channel, result->channels) {
		g_autofree char *object = describe_object(st, run, &run->events[channel->second]);

		json_array_append_new(
			channels,
			json_pack("{s:o, s:o, s:o}", "object", json_text(object), "write",
				  access_json(st, run, &run->events[channel->first]), "read",
				  access_json(st, run, &run->events[channel->second])));
	}

	g_autoptr(json_t) out =
		json_pack("{s:s, s:o, s:o, s:i, s:i, s:i, s:i, s:i, s:o, s:o, s:o}", "verdict",
			  verdict_name(result->verdict), "title", json_text(result->title),
			  "reason", json_text(result->reason), "runs", result->runs, "failures",
			  result->verdict == VERDICT_FAILURE, "preemptions", run_preemptions(run),
			  "compared", result->compared, "masked", result->masked, "differences",
			  differences, "channels", channels, "trace", json_text(trace));

	json_object_set_new(out, "sender_output", json_text(result->sender_output));
	json_print(out);
}

static void print_access(struct symtab *st, const struct run *run, const char *label,
			 uint32_t index)
{
	g_autofree char *place = describe_place(st, run, &run->events[index]);
	g_autofree char *call = describe_call(st, run, run->events[index].call);

	term_print("    %s %s, in %s\n", label, place, call);
}

static void print_leak(struct symtab *st, const struct isolation *result)
{
	const struct run *run = result->run;
	unsigned shown = MIN(result->differences->len, SHOWN_DIFFERENCES);

	term_print_bold("failure: %s\n", result->title);
	for (unsigned i = 0; i < shown; i++) {
		const struct difference *it =
			&g_array_index(result->differences, struct difference, i);

		term_print("\nThe receiver: %s\n  alone:            %s\n  with the sender:  %s\n",
			   it->what, *it->alone ? it->alone : "(nothing more)",
			   *it->beside ? it->beside : "(nothing more)");
	}
	if (shown < result->differences->len)
		term_print("\n--json lists %u more.\n", result->differences->len - shown);
	term_print(
		result->channels->len
			? "\nWhat the receiver read there of the sender's writes, likeliest first:\n"
			: "\nThe log shows no write of the sender's calls that was read there.\n");
	for (unsigned i = 0; i < MIN(result->channels->len, SHOWN_CHANNELS); i++) {
		const struct conflict *it = &g_array_index(result->channels, struct conflict, i);
		g_autofree char *object = describe_object(st, run, &run->events[it->second]);

		term_print("  %s\n", object ?: "memory of unknown type");
		print_access(st, run, "written by", it->first);
		print_access(st, run, "read by   ", it->second);
	}
}

static void print_text(const struct session *session, const struct isolation *result,
		       const char *trace)
{
	g_auto(GStrv) lines = g_strsplit(result->sender_output ?: "", "\n", -1);

	for (char **line = lines; *line; line++)
		term_print("%s  %s\n", line == lines ? "The sender's output ends:\n" : "", *line);
	if (result->verdict == VERDICT_FAILURE)
		print_leak(session->symtab, result);
	else if (result->verdict == VERDICT_CLEAN)
		term_print_bold(
			"clean: the receiver's results are the same with and without the sender\n");
	else
		term_print_bold("inconclusive: %s\n", result->reason);
	if (result->run->report)
		verdict_print_failure(session, result->run);
	if (result->compared)
		term_print(
			"\nCompared %u result%s. %u of them vary anyway, and were masked in part or whole.\n",
			result->compared, plural(result->compared), result->masked);
	if (trace)
		term_print("Saved %s\n", trace);
}

static struct sr_error *load_pair(char **paths, const struct program_opts *opts,
				  struct program **ret)
{
	g_autoptr(program) sender = NULL;
	g_autoptr(program) receiver = NULL;

	SR_TRY(program_opts_load(opts, paths[0], NULL, &sender));
	SR_TRY(program_opts_load(opts, paths[1], NULL, &receiver));
	return isolate_program(sender, receiver, ret);
}

static struct sr_error *save(struct session *session, const struct isolation *result, char **path)
{
	g_autoptr(trace) captured = NULL;

	SR_TRY(trace_capture(session, result->run, NULL, "isolate", 0, &captured));
	if (result->reason && !result->run->title)
		trace_set_inconclusive(captured, result->reason);
	return trace_save_or_name(captured, "isolate", path);
}

static struct sr_error *run_isolate(char **argv, enum exit_status *status)
{
	g_auto(kernel_opts) kernel_options = { 0 };
	g_auto(args) arguments = { 0 };
	g_auto(program_opts) program_options = { 0 };
	g_autofree char *output = NULL, *namespaces = NULL;
	const GOptionEntry options[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Save the trace here (default: isolate.sect, if there is a leak or a crash)",
		  "TRACE" },
		{ "namespaces", 0, 0, G_OPTION_ARG_FILENAME, &namespaces,
		  "Each container's own, as in /proc/self/ns (default: cgroup,ipc,mnt,net,pid,user,uts)",
		  "LIST" },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = { &cmd_isolate,
					{ options, program_opts_entries(&program_options),
					  kernel_opts_entries(&kernel_options) },
					.min_words = 2,
					.max_words = 2 };
	g_autoptr(program) both = NULL;
	g_autoptr(kernel) guest = NULL;
	g_autoptr(session) work = NULL;
	g_autoptr(isolation) result = NULL;

	SR_TRY(args_parse(&spec, argv, &arguments));
	SR_TRY(args_check_output(&spec, arguments.words, &output));
	SR_TRY(load_pair(arguments.words, &program_options, &both));
	if (namespaces)
		SR_TRY(sr_error_wrap(isolate_set_namespaces(both, namespaces), "--namespaces"));
	SR_TRY(args_check_unread(output));
	SR_TRY(kernel_opts_resolve(&kernel_options, NULL, &guest));
	SR_TRY(session_create(guest, both, &(struct session_opts){ .jobs = 1 }, &work));
	SR_TRY(isolate_check(work, false, &result));

	// The verdict is worth having even if its trace cannot be saved.
	struct sr_error *unsaved = output || result->title ? save(work, result, &output) : NULL;

	if (!arguments.json)
		print_text(work, result, unsaved ? NULL : output);
	else if (!unsaved)
		print_json(work->symtab, result, output);
	*status = verdict_status(result->verdict);
	return unsaved;
}

const struct command cmd_isolate = {
	.name = "isolate",
	.usage = "SENDER RECEIVER",
	.summary = "Does one container's program change what another's sees?",
	.description =
		"Runs RECEIVER in its own namespaces, before and after SENDER has run in others, and\n"
		"compares what its calls return and what it prints. What varies anyway is masked.\n"
		"Exits with 1 if they differ, and names the kernel's write and read between the two.",
	.run = run_isolate,
};
