// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/recapture.h"
#include "cli/command.h"
#include "cli/trace_open.h"
#include "cli/trace_print.h"
#include "cli/verdict.h"
#include "verify/verify.h"
#include "verify/race_window.h"
#include "util/file.h"
#include "util/term.h"

#define MAIL_COLUMNS 72

extern const struct command cmd_verify;

static char *wrap(const char *text)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
	GString *out = g_string_new(NULL);
	size_t column = 0;

	for (char **word = words; *word; word++) {
		size_t len = strlen(*word);

		if (!len)
			continue;
		if (column)
			g_string_append_c(out, column + 1 + len > MAIL_COLUMNS ? '\n' : ' ');
		column = column && column + 1 + len <= MAIL_COLUMNS ? column + 1 + len : len;
		g_string_append(out, *word);
	}
	g_string_append_c(out, '\n');
	return g_string_free(out, FALSE);
}

static void append_race(GString *text, const struct trace *trace)
{
	if (!trace->race_confirmed)
		return;

	g_autofree char *first = anchor_format_place(&trace->race[0]);
	g_autofree char *second = anchor_format_place(&trace->race[1]);

	g_string_append_printf(text, "The race is the %s against the %s. ", first, second);
}

static char *mail_paragraph(const struct verify_control *control,
			    const struct verify_result *result, const char *change)
{
	const struct trace *trace = control->trace;
	unsigned preemptions = trace_preemptions(trace);
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_append_printf(text,
			       "I replayed a recorded schedule of %s with sect-replay. On Linux %s "
			       "without %s, it gives \"%s\" with %u preemption%s. ",
			       trace->program.name, trace->kernel.version ?: "", change,
			       trace->outcome.title, preemptions, plural(preemptions));
	append_race(text, trace);
	g_string_append_printf(text, "With %s, ", change);
	if (result->outcome == VERIFY_FIXED)
		g_string_append_printf(
			text,
			"%s. None of %u runs at and around the race window failed. "
			"They ran one instruction at a time, so memory ordering was not "
			"tested.",
			result->reason, result->runs);
	else if (result->outcome == VERIFY_CANNOT_TELL)
		g_string_append_printf(
			text,
			"none of %u runs failed, but I cannot tell whether the race is "
			"fixed: %s.",
			result->runs, result->reason);
	else
		g_string_append_printf(text, "%s: \"%s\".", result->reason, result->title);
	return wrap(text->str);
}

// "race.sect" gives "race.still-fails".
static char *default_stem(const char *path, enum verify_outcome outcome)
{
	g_autofree char *name = g_path_get_basename(path);

	if (g_str_has_suffix(name, ".sect"))
		name[strlen(name) - strlen(".sect")] = '\0';
	return g_strdup_printf("%s.%s", name, verify_outcome_name(outcome));
}

typedef struct verification {
	struct trace *trace;
	struct verify_control *control;
	struct session *session; // on the new kernel
	struct verify_result *result;
	char *saved;
} verification;

static void verification_clear(struct verification *v)
{
	verify_result_free(v->result);
	g_clear_pointer(&v->session, session_destroy);
	verify_control_free(v->control);
	trace_free(v->trace);
	g_free(v->saved);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(verification, verification_clear)

static struct sr_error *run_control(struct verification *v, const struct trace_opts *opts,
				    struct kernel *kernel)
{
	g_autoptr(session) session = NULL;

	SR_TRY(trace_open_session(v->trace, opts, kernel, &session));
	SR_TRY(verify_control_run(session, v->trace, &v->control));
	term_note("control: the failure shows on kernel %s", kernel->id);
	return NULL;
}

static struct sr_error *verify(struct verification *v, const struct trace_opts *opts, unsigned runs)
{
	g_autoptr(kernel) before = NULL, after = NULL;
	g_autoptr(GArray) targets = NULL;

	SR_TRY(trace_open_kernel(v->trace, opts, true, &before));
	SR_TRY(trace_open_kernel(v->trace, opts, false, &after));
	SR_TRY(run_control(v, opts, before));
	SR_TRY(verify_changed_lines(v->control, before, after, &targets));
	SR_TRY(trace_open_session(v->trace, opts, after, &v->session));
	return verify_kernel(v->session, v->control, &(struct verify_opts){ targets, runs },
			     &v->result);
}

static struct sr_error *save(struct verification *v, const char *stem, char **path)
{
	g_autoptr(trace) new = NULL;

	SR_TRY(trace_recapture(v->session, v->control->trace, v->result->run, v->result->rules,
			       &new));
	SR_TRY(trace_save_or_name(new, stem, path));
	v->saved = g_strdup(*path);
	return NULL;
}

static void print_text(const struct verification *v, const char *mail)
{
	const struct verify_result *result = v->result;
	g_autofree char *fidelity = replay_describe(result->replay);
	g_autofree char *outcome =
		g_strdelimit(g_strdup(verify_outcome_name(result->outcome)), "-", ' ');

	if (result->run->title)
		verdict_print_failure(v->session, result->run);
	term_print("%s", fidelity);
	replay_print_matches(result->replay, v->control->trace);
	term_print_bold("%s: %s\n", outcome, result->reason);
	if (v->saved)
		term_print("saved %s\n", v->saved);
	term_print("\n%s", mail);
}

static json_t *edge_json(const struct window_edge *edge)
{
	return json_pack("{s:o, s:o}", "access", anchor_json(&edge->access), "partner",
			 anchor_json(&edge->partner));
}

static json_t *windows_json(const GArray *windows)
{
	json_t *json = json_array();

	array_each(const struct race_window, window, windows)
		json_array_append_new(json, json_pack("{s:o, s:o}", "open",
						      edge_json(&window->edges[EDGE_OPEN]), "close",
						      edge_json(&window->edges[EDGE_CLOSE])));
	return json;
}

static void print_json(const struct verification *v, const char *mail)
{
	const struct verify_result *result = v->result;
	g_autoptr(json_t) json = json_pack(
		"{s:s, s:s, s:s?, s:o, s:o, s:i, s:i, s:i, s:o, s:o}", "verdict",
		verdict_name(result->verdict), "outcome", verify_outcome_name(result->outcome),
		"evidence", result->evidence, "reason", json_text(result->reason), "title",
		json_text(result->title), "runs", result->runs, "failures", result->failures,
		"preemptions", run_preemptions(result->run), "trace", json_text(v->saved),
		"summary", json_text(mail));

	json_object_update_new(json, replay_json(result->replay, v->control->trace));
	json_object_set_new(json, "windows", windows_json(v->control->windows));
	json_print(json);
}

static struct sr_error *run_verify(char **argv, enum exit_status *status)
{
	g_auto(trace_opts) opts = { 0 };
	g_autofree char *output = NULL;
	int runs = 0;
	const GOptionEntry options[] = {
		{ "runs", 0, 0, G_OPTION_ARG_INT, &runs,
		  "Search at most N schedules beyond the race window (default: 400)", "N" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Where to save a run that fails (default: NAME.still-fails.sect)", "TRACE" },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = {
		&cmd_verify,
		{ options, trace_opts_entries(&opts), kernel_opts_entries(&opts.kernel) },
		.min_words = 1,
		.max_words = 1,
	};
	g_auto(args) args = { 0 };
	g_auto(verification) v = { 0 };

	SR_TRY(args_parse(&spec, argv, &args));
	if (runs < 0)
		return sr_error_new(SR_ERR_INPUT, "--runs needs a positive number, not %d", runs);
	SR_TRY(args_check_output(&spec, args.words, &output));
	SR_TRY(trace_load(args.words[0], &v.trace));
	if (!v.trace->outcome.title)
		return sr_error_new(SR_ERR_INPUT, "%s holds no failure to verify", args.words[0]);
	if (!kernel_opts_given(&opts.kernel))
		term_note("no --patch, --source or --kernel: testing the trace's own kernel");
	SR_TRY(verify(&v, &opts, (unsigned)runs));

	if (v.result->run->title || v.result->verdict == VERDICT_FAILURE) {
		g_autofree char *stem = default_stem(args.words[0], v.result->outcome);
		// The verdict stands without the file.
		g_autoptr(sr_error) err = save(&v, stem, &output);

		if (err)
			term_note("the failing run was not saved: %s", err->message);
	}

	bool is_patch = opts.kernel.patches && !opts.kernel.source;
	g_autofree char *mail =
		mail_paragraph(v.control, v.result, is_patch ? "the patch" : "the change");

	if (args.json)
		print_json(&v, mail);
	else
		print_text(&v, mail);
	*status = verdict_status(v.result->verdict);
	return NULL;
}

const struct command cmd_verify = {
	.name = "verify",
	.usage = "TRACE",
	.summary = "Tell whether a trace's race is gone on another kernel",
	.description =
		"Name the kernel with --patch, --source or --kernel. The failure must first show on\n"
		"the trace's own kernel.\n\n"
		"Exit status: 0 fixed, 1 still fails, 125 another crash or cannot tell.",
	.run = run_verify,
};
