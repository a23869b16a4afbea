// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/trace_open.h"
#include "verify/delay.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/term.h"

#define DEFAULT_STEP_MS 10
#define MAX_STEP_MS 10000

extern const struct command cmd_export;

struct rate {
	unsigned runs, failures;
};

static struct sr_error *count_failures(struct session *session, const struct trace *trace,
				       unsigned runs, struct rate *ret)
{
	g_autoptr(failure_test) test = failure_test_new(session, trace);
	const struct run_job job = {
		.program = session->program,
		.scope = session->scope,
		.policy = SECT_POLICY_NONE,
	};

	while (ret->runs < runs) {
		struct run_job seeded = job;
		g_autoptr(run) run = NULL;

		seeded.seed = ret->runs;
		SR_TRY(interrupt_check());
		SR_TRY(runner_run(session->runner, &seeded, &run));

		g_autofree char *title = failure_test_title(test, run);

		ret->failures += title != NULL;
		term_progress("uncontrolled run %u of %u: %u failed", ++ret->runs, runs,
			      ret->failures);
	}
	return NULL;
}

// The patch is our own, but the recipe of an imported kernel under it is not.
static struct sr_error *measure(const struct trace *trace, const struct trace_opts *opts,
				const struct kernel *base, const char *diff, unsigned runs,
				struct rate *ret)
{
	const struct kernel_opts on_base = { .id = base->id, .trust = opts->kernel.trust };
	g_autoptr(kernel_spec) spec = NULL;
	g_autoptr(GBytes) text = g_bytes_new(diff, strlen(diff));
	g_autoptr(kernel) delayed = NULL;
	g_autoptr(session) session = NULL;

	SR_TRY(kernel_opts_spec(&on_base, NULL, &spec));
	kernel_spec_add_patch(spec, "the delay patch", text);
	SR_TRY(kernel_get(spec, &delayed));
	SR_TRY(trace_open_session(trace, opts, delayed, &session));
	return count_failures(session, trace, runs, ret);
}

// A trace's text must stay on its line: in a patch's heading, another line could begin a hunk.
static char *one_line(const char *text)
{
	return g_strdelimit(term_escape(text ?: ""), "\n", ' ');
}

static char *with_heading(const struct trace *trace, const char *diff, const struct rate *rate)
{
	g_autofree char *title = one_line(trace->outcome.title);
	g_autofree char *name = one_line(trace->program.name);
	g_autofree char *version = one_line(trace->kernel.version);
	g_autofree char *measured =
		rate->runs
			? g_strdup_printf("With it, %u of %u uncontrolled runs failed, on one CPU.",
					  rate->failures, rate->runs)
			: g_strdup("Its failure rate was not measured.");

	return g_strdup_printf(
		"Subject: [DO NOT MERGE] Widen the window of a race\n\n"
		"With these delays on Linux %s, the program %s should give:\n\n"
		"  \"%s\"\n\nMade by sect-replay from a recorded schedule.\n%s\n---\n%s",
		version, name, title, measured, diff);
}

static struct sr_error *deliver(const char *patch, const char *output, const struct rate *rate,
				bool as_json)
{
	if (output)
		SR_TRY(file_write(output, patch, strlen(patch)));
	if (as_json) {
		g_autoptr(json_t) json = json_pack("{s:o, s:o, s:i, s:i}", "patch",
						   json_text(patch), "path", json_text(output),
						   "runs", rate->runs, "failures", rate->failures);

		json_print(json);
	} else if (!output) {
		term_print("%s", patch);
	}
	if (rate->runs)
		term_note("with the patch, %u of %u uncontrolled runs failed", rate->failures,
			  rate->runs);
	return NULL;
}

static struct sr_error *run_export(char **argv, enum exit_status *status)
{
	g_auto(trace_opts) opts = { 0 };
	g_autofree char *output = NULL;
	gboolean delay_patch = FALSE;
	int runs = 0, step_ms = DEFAULT_STEP_MS;
	const GOptionEntry options[] = {
		{ "delay-patch", 0, 0, G_OPTION_ARG_NONE, &delay_patch,
		  "Export a patch that widens the race window" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write it here, not to stdout",
		  "FILE" },
		{ "delay", 0, 0, G_OPTION_ARG_INT, &step_ms,
		  "Make each delay a multiple of this (default: 10)", "MS" },
		{ "runs", 0, 0, G_OPTION_ARG_INT, &runs,
		  "Build the patched kernel, and count the failures in N uncontrolled runs", "N" },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = {
		&cmd_export,
		{ options, trace_opts_entries(&opts), kernel_opts_entries(&opts.kernel) },
		.min_words = 1,
		.max_words = 1,
	};
	g_auto(args) args = { 0 };
	g_autoptr(trace) trace = NULL;
	g_autoptr(session) session = NULL;
	g_autoptr(verify_control) control = NULL;
	g_autofree char *diff = NULL;
	struct rate rate = { 0 };

	SR_TRY(args_parse(&spec, argv, &args));
	if (!delay_patch)
		return sr_error_new(SR_ERR_INPUT, "say what to export: --delay-patch");
	if (runs < 0 || step_ms < 1 || step_ms > MAX_STEP_MS)
		return sr_error_new(SR_ERR_INPUT,
				    "--runs needs a positive number, and --delay one from 1 to %d",
				    MAX_STEP_MS);
	SR_TRY(args_check_output(&spec, args.words, &output));
	SR_TRY(trace_open(args.words[0], &opts, &trace, &session));
	SR_TRY(verify_control_run(session, trace, &control));
	SR_TRY(delay_patch_make(session, control, (unsigned)step_ms, &diff));

	g_autoptr(kernel) kernel = kernel_ref(session->kernel);

	g_clear_pointer(&session, session_destroy);

	struct sr_error *err =
		runs ? measure(control->trace, &opts, kernel, diff, (unsigned)runs, &rate) : NULL;
	g_autofree char *patch = with_heading(control->trace, diff, &rate);

	// The patch is worth having even if measuring it went wrong.
	if (err) {
		term_note("measuring the patch: %s", err->message);
		sr_error_free(err);
		*status = EXIT_INCONCLUSIVE;
	}
	return deliver(patch, output, &rate, args.json);
}

const struct command cmd_export = {
	.name = "export",
	.usage = "TRACE --delay-patch",
	.summary = "Turn a schedule into a patch that shows the race on an ordinary kernel",
	.description =
		"The patch puts a delay where the schedule has a preemption. Send it with the\n"
		"program ('show --program') to someone who does not have sect-replay.",
	.run = run_export,
};
