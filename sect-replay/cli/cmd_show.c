// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/trace_print.h"
#include "util/term.h"

extern const struct command cmd_show;

static const char *const program_kinds[TRACE_PROGRAM_KINDS] = { "c", "binary", "syz", "script" };
static const char *const file_types[TRACE_FILE_TYPES] = { "file", "directory", "symlink", "disk" };

#define MAX_PRINTED_FILES 10

static const char *verdict_of(const struct trace_outcome *outcome)
{
	if (outcome->title)
		return "failure";
	return outcome->flags & TRACE_INCONCLUSIVE ? "inconclusive" : "clean";
}

static uint64_t file_size(const struct trace_file *file)
{
	return file->data ? g_bytes_get_size(file->data) : file->size;
}

// NUL bytes are replaced, so that none can hide the rest of a patch from its reader.
static char *text_of(GBytes *bytes)
{
	size_t size = 0;
	const char *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;

	return bytes ? g_utf8_make_valid(data ?: "", (gssize)size) : NULL;
}

static void print_field(const char *name, const char *value)
{
	if (value)
		term_print("%-10s%s\n", name, value);
}

static void print_outcome(const struct trace_outcome *outcome)
{
	term_print_bold("%s\n", outcome->title ?: "no failure");
	ptr_array_each(const char, title, outcome->alternates)
		if (!streq(title, outcome->title))
			print_field("also:", title);
	if (outcome->flags & TRACE_INCONCLUSIVE)
		term_print("%-10sinconclusive: %s\n", "run:", outcome->detail ?: "");
	else if (outcome->title && !(outcome->flags & TRACE_CANONICAL))
		print_field("run:", "the failure did not repeat from the snapshot");
}

static void print_program(const struct trace_program *program)
{
	term_print("%-10s%s", "program:", program->name);
	ptr_array_each(const char, arg, program->args) {
		g_autofree char *quoted = g_shell_quote(arg);

		term_print(" %s", quoted);
	}
	term_print(" (%s; %zu bytes to run)\n", program_kinds[program->kind],
		   g_bytes_get_size(program->binary));
	for (unsigned i = 0; i < MIN(program->files->len, MAX_PRINTED_FILES); i++) {
		const struct trace_file *file =
			&g_array_index(program->files, struct trace_file, i);

		term_print("%-10s%s (%s, %" PRIu64 " bytes%s)\n", "input:", file->path,
			   file_types[file->type], file_size(file),
			   file->data ? "" : ", not in the trace");
	}
	if (program->files->len > MAX_PRINTED_FILES)
		term_print("%-10sand %u more\n", "", program->files->len - MAX_PRINTED_FILES);
	print_field("cmdline:", program->cmdline);
}

static void print_kernel(const struct trace_kernel *kernel)
{
	term_print("%-10s%s, id %s\n", "kernel:", kernel->version ?: "unknown",
		   kernel->id ?: "unknown");
	print_field("source:", kernel->source ?: "the distribution's");
	print_field("commit:", kernel->commit);
	print_field("config:",
		    kernel->config ? "the recorder's own, merged with what is needed" : NULL);
	array_each(const struct trace_patch, patch, kernel->patches)
		print_field("patch:", patch->name);
	array_each(const struct trace_patch, file, kernel->module_files)
		print_field("module:", file->name);
	print_field("compiler:", kernel->compiler);
}

static void print_anchor(const char *lead, const struct trace_anchor *anchor, const char *sequel)
{
	g_autofree char *call = anchor_format_call(anchor);
	g_autofree char *place = anchor_format_place(anchor);

	term_print("%5s %s%s\n        %s\n", lead, call, sequel, place);
	if (anchor->text)
		term_print("        | %s\n", anchor->text);
	for (size_t i = 0; i < TRACE_STACK_DEPTH && anchor->callers[i]; i++)
		term_print("%s%s", i ? " < " : "        from ", anchor->callers[i]);
	if (anchor->callers[0])
		term_print("\n");
}

// A trace does not say whether a switch on two CPUs falls where preemption is off.
static void print_switch(unsigned number, const struct trace_switch *sw, bool two_cpus)
{
	const char *stopped = two_cpus ? " is preempted or frozen" : " is preempted";
	g_autofree char *lead = g_strdup_printf("%u.", number);
	g_autoptr(GString) sequel = g_string_new(NULL);

	if (!sw->at.thread) {
		term_print("%5s a rule that had no effect\n", lead);
		return;
	}
	if (sw->at.point <= TRACE_LEAVE || sw->at.point == TRACE_SPIN)
		g_string_append(sequel, sw->preemption ? stopped : " is held back");
	else
		g_string_append(sequel, " gives up the CPU");
	if (sw->hold_ms)
		g_string_append_printf(sequel, " for at least %u ms", sw->hold_ms);
	if (sw->next && !streq(sw->next, sw->at.thread))
		g_string_append_printf(sequel, ", and %s runs", sw->next);
	g_string_append(sequel, sw->at.point <= TRACE_LEAVE ? ", before:" : ", at:");
	print_anchor(lead, &sw->at, sequel->str);
}

static void print_trace(const struct trace *trace)
{
	unsigned count = trace->switches->len, preemptions = trace_preemptions(trace);

	print_outcome(&trace->outcome);
	print_program(&trace->program);
	print_kernel(&trace->kernel);
	term_print("%-10ssect-replay %s, policy %s, seed %" PRIu64 "\n",
		   "recorded:", trace->machine.tool ?: "unknown", trace->policy ?: "unknown",
		   trace->seed);
	print_field("machine:", trace->machine.qemu);
	term_print_bold("\nschedule: %u switch%s, %u preemption%s, %zu bytes\n", count,
			count == 1 ? "" : "es", preemptions, plural(preemptions),
			trace->schedule_bytes);
	for (unsigned i = 0; i < count; i++)
		print_switch(i + 1, &g_array_index(trace->switches, struct trace_switch, i),
			     trace->scope.flags & SECT_SCOPE_TWO_CPUS);
	if (trace->race[0].thread) {
		term_print_bold("\nrace (%s):\n",
				trace->race_confirmed ? "confirmed" : "not confirmed");
		print_anchor("first", &trace->race[0], ":");
		print_anchor("then", &trace->race[1], ":");
	}
	if (trace->outcome.report)
		term_print("\n%s", trace->outcome.report);
	else if (trace->outcome.title && trace->outcome.detail)
		term_print("\n%s", trace->outcome.detail);
}

static void print_bytes(const char *heading, const char *name, GBytes *bytes)
{
	g_autofree char *text = text_of(bytes);

	if (text && heading)
		term_print_bold("# %s%s\n", heading, name);
	if (text)
		term_print("%s%s", text, g_str_has_suffix(text, "\n") ? "" : "\n");
}

static void print_recipe(const struct trace_kernel *kernel)
{
	term_print_bold("# source: %s\n", kernel->source ?: "the distribution's");
	print_bytes("config", "", kernel->config);
	array_each(const struct trace_patch, patch, kernel->patches)
		print_bytes("patch: ", patch->name, patch->text);
	array_each(const struct trace_patch, file, kernel->module_files)
		print_bytes("module: ", file->name, file->text);
}

static json_t *strings_json(const GPtrArray *strings)
{
	json_t *array = json_array();

	ptr_array_each(const char, text, strings)
		json_array_append_new(array, json_text(text));
	return array;
}

static json_t *bytes_json(GBytes *bytes)
{
	g_autofree char *text = text_of(bytes);

	return json_text(text);
}

static json_t *program_json(const struct trace_program *program)
{
	json_t *files = json_array();

	array_each(const struct trace_file, file, program->files)
		json_array_append_new(
			files, json_pack("{s:o, s:s, s:I, s:b, s:o}", "path", json_text(file->path),
					 "type", file_types[file->type], "size",
					 (json_int_t)MIN(file_size(file), INT64_MAX), "stored",
					 file->data != NULL, "sha256", json_text(file->sha256)));
	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o, s:I}", "name", json_text(program->name),
			 "kind", program_kinds[program->kind], "source",
			 bytes_json(program->source), "args", strings_json(program->args), "files",
			 files, "cmdline", json_text(program->cmdline), "memory_mib",
			 (json_int_t)program->memory_mib);
}

static json_t *texts_json(const GArray *texts)
{
	json_t *array = json_array();

	array_each(const struct trace_patch, patch, texts)
		json_array_append_new(array, json_pack("{s:o, s:o}", "name", json_text(patch->name),
						       "text", bytes_json(patch->text)));
	return array;
}

static json_t *kernel_json(const struct trace_kernel *kernel)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "id",
			 json_text(kernel->id), "version", json_text(kernel->version), "commit",
			 json_text(kernel->commit), "compiler", json_text(kernel->compiler),
			 "build_id", json_text(kernel->build_id), "source",
			 json_text(kernel->source), "config", bytes_json(kernel->config), "patches",
			 texts_json(kernel->patches), "module_files",
			 texts_json(kernel->module_files));
}

static json_t *trace_json(const struct trace *trace)
{
	const struct trace_outcome *outcome = &trace->outcome;
	json_t *switches = json_array(), *race = json_null();
	// As text: few readers of JSON keep 64 bits.
	g_autofree char *hash = g_strdup_printf("%016" PRIx64, outcome->hash);
	g_autofree char *seed = g_strdup_printf("%" PRIu64, trace->seed);

	array_each(const struct trace_switch, sw, trace->switches)
		json_array_append_new(switches, trace_switch_json(sw));
	if (trace->race[0].thread)
		race = json_pack("{s:o, s:o, s:b}", "first", anchor_json(&trace->race[0]), "second",
				 anchor_json(&trace->race[1]), "confirmed", trace->race_confirmed);

	json_t *json = json_pack("{s:s, s:o, s:o, s:b, s:b, s:s, s:o, s:o}", "verdict",
				 verdict_of(outcome), "title", json_text(outcome->title),
				 "alternates", strings_json(outcome->alternates), "canonical",
				 outcome->flags & TRACE_CANONICAL, "data_race",
				 outcome->flags & TRACE_DATA_RACE, "hash", hash, "report",
				 json_text(outcome->report), "detail", json_text(outcome->detail));

	json_object_update_new(json, json_pack("{s:o, s:o, s:o, s:o, s:o, s:s}", "program",
					       program_json(&trace->program), "kernel",
					       kernel_json(&trace->kernel), "executor",
					       json_text(trace->machine.executor), "qemu",
					       json_text(trace->machine.qemu), "policy",
					       json_text(trace->policy), "seed", seed));
	json_object_update_new(json, json_pack("{s:i, s:I, s:o, s:o}", "preemptions",
					       trace_preemptions(trace), "schedule_bytes",
					       (json_int_t)trace->schedule_bytes, "switches",
					       switches, "race", race));
	return json;
}

static struct sr_error *run_show(char **argv, enum exit_status *status)
{
	gboolean source = FALSE, recipe = FALSE;
	const GOptionEntry options[] = {
		{ "program", 0, 0, G_OPTION_ARG_NONE, &source, "Print the program's source" },
		{ "recipe", 0, 0, G_OPTION_ARG_NONE, &recipe,
		  "Print the config, patches and modules that --trust would build" },
		G_OPTION_ENTRY_NULL,
	};
	g_auto(args) args = { 0 };
	g_autoptr(trace) trace = NULL;

	SR_TRY(args_parse(&(struct args_spec){ &cmd_show, { options }, 1, 1 }, argv, &args));
	SR_TRY(trace_load(args.words[0], &trace));
	if (args.json) {
		g_autoptr(json_t) json = trace_json(trace);

		json_print(json);
		return NULL;
	}
	if (source && !trace->program.source)
		return sr_error_new(SR_ERR_INPUT, "the trace holds its program only as a binary");
	if (source)
		print_bytes(NULL, NULL, trace->program.source);
	if (recipe)
		print_recipe(&trace->kernel);
	if (!source && !recipe)
		print_trace(trace);
	return NULL;
}

const struct command cmd_show = {
	.name = "show",
	.usage = "TRACE",
	.summary = "Print a trace",
	.description = "This needs no guest and no kernel, and runs nothing.",
	.run = run_show,
};
