// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/recapture.h"
#include "cli/trace_open.h"
#include "cli/verdict.h"
#include "minimize/minimize.h"
#include "replay/replay.h"
#include "util/interrupt.h"
#include "util/term.h"

extern const struct command cmd_minimize;

static void print_result(const struct replay *replay, unsigned before, const char *path,
			 bool as_json)
{
	unsigned after = run_preemptions(replay->run);

	if (as_json) {
		g_autoptr(json_t) json =
			json_pack("{s:s, s:o, s:i, s:i, s:i, s:i, s:o}", "verdict",
				  verdict_name(replay->verdict), "title",
				  json_text(replay->run->title), "runs", replay->runs, "failures",
				  replay->verdict == VERDICT_FAILURE, "preemptions", after,
				  "preemptions_before", before, "trace", json_text(path));

		json_print(json);
	} else if (path) {
		term_print_bold("failure: %s\n", replay->run->title);
		term_print("It takes %u preemption%s; the trace had %u.\nSaved %s.\n", after,
			   plural(after), before, path);
	} else {
		term_print_bold(
			"clean: the trace shows no failure, so there is nothing to minimise\n");
	}
}

static struct sr_error *run_minimize(char **argv, enum exit_status *status)
{
	g_auto(trace_opts) opts = { 0 };
	g_autofree char *output = NULL;
	gboolean keep_title = FALSE;
	const GOptionEntry options[] = {
		{ "keep-title", 0, 0, G_OPTION_ARG_NONE, &keep_title,
		  "Do not take the same race under another title, even with fewer preemptions",
		  NULL },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Where to save the result (default: in place)", "TRACE" },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = {
		&cmd_minimize,
		{ options, trace_opts_entries(&opts), kernel_opts_entries(&opts.kernel) },
		.min_words = 1,
		.max_words = 1,
	};
	g_auto(args) args = { 0 };
	g_autoptr(trace) old = NULL, new = NULL;
	g_autoptr(session) session = NULL;
	g_autoptr(replay) replay = NULL;

	SR_TRY(args_parse(&spec, argv, &args));
	output = output ?: g_strdup(args.words[0]);
	SR_TRY(args_check_output(&spec, NULL, &output));
	SR_TRY(trace_open(args.words[0], &opts, &old, &session));
	SR_TRY(replay_trace(session, old, &replay));

	unsigned before = run_preemptions(replay->run);

	if (replay->verdict == VERDICT_CLEAN && !old->outcome.title) {
		print_result(replay, before, NULL, args.json);
		return NULL;
	}
	SR_TRY(replay_require_failure(replay));
	replay->run->title = replay->run->title ?: g_strdup(replay->title);

	g_autoptr(sr_error) err =
		minimize_schedule(session, &replay->run, &replay->rules, &replay->runs);

	if (!err && !keep_title)
		err = minimize_across_titles(session, &replay->run, &replay->rules, &replay->runs);
	if (err && err->code != SR_ERR_INTERRUPTED)
		return g_steal_pointer(&err);
	if (err)
		term_note("interrupted: the trace may not be minimal");
	interrupt_clear();
	SR_TRY(trace_recapture(session, old, replay->run, replay->rules, &new));
	SR_TRY(trace_save(new, output));
	print_result(replay, before, output, args.json);
	*status = EXIT_FAILED;
	return NULL;
}

const struct command cmd_minimize = {
	.name = "minimize",
	.usage = "TRACE",
	.summary = "Drop every switch that the failure does not need",
	.description = "Ctrl-C saves the smallest schedule so far.\n\n"
		       "Exit status: 1 the failure showed, 0 the trace has none, 125 inconclusive.",
	.run = run_minimize,
};
