// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/recapture.h"
#include "cli/command.h"
#include "cli/trace_open.h"
#include "cli/trace_print.h"
#include "cli/verdict.h"
#include "util/term.h"

extern const struct command cmd_replay;

static struct sr_error *save(struct session *session, const struct trace *old,
			     const struct replay *replay, const char *path)
{
	g_autoptr(trace) new = NULL;

	SR_TRY(trace_recapture(session, old, replay->run, replay->rules, &new));
	SR_TRY(trace_save(new, path));
	return NULL;
}

static void print_text(struct session *session, const struct trace *trace,
		       const struct replay *replay, const struct replay_tally *tally)
{
	g_autofree char *fidelity = replay_describe(replay);

	if (replay->run->title)
		verdict_print_failure(session, replay->run);
	term_print("%s", fidelity);
	if (replay->inexact)
		replay_print_matches(replay, trace);
	if (replay->verdict == VERDICT_FAILURE)
		term_print_bold("failure in %u of %u run%s: %s\n", tally->failures, tally->runs,
				plural(tally->runs), replay->title);
	else if (replay->verdict == VERDICT_INCONCLUSIVE)
		term_print_bold("inconclusive: %s\n", replay->reason);
	else
		term_print_bold("clean: no failure in %u run%s\n", tally->runs,
				plural(tally->runs));
	if (replay->verdict == VERDICT_CLEAN && trace->outcome.title)
		term_print("That does not show that the race is fixed: 'verify' tells.\n");
}

static void print_json(const struct trace *trace, const struct replay *replay,
		       const struct replay_tally *tally, const char *saved)
{
	g_autoptr(json_t) json =
		json_pack("{s:s, s:o, s:o, s:i, s:i, s:i, s:i, s:o}", "verdict",
			  verdict_name(replay->verdict), "title", json_text(replay->title),
			  "reason", json_text(replay->reason), "runs", tally->runs, "failures",
			  tally->failures, "identical_runs", tally->repeated, "preemptions",
			  run_preemptions(replay->run), "trace", json_text(saved));

	json_object_set_new(json, "disturbed_runs", json_integer(0)); // a released key
	json_object_update_new(json, replay_json(replay, trace));
	json_print(json);
}

static struct sr_error *run_replay(char **argv, enum exit_status *status)
{
	g_auto(trace_opts) opts = { 0 };
	g_autofree char *output = NULL;
	int runs = 1;
	const GOptionEntry options[] = {
		{ "runs", 0, 0, G_OPTION_ARG_INT, &runs, "Replay N times (default: 1)", "N" },
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
		  "Save this run as a trace that is exact here", "TRACE" },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = {
		&cmd_replay,
		{ options, trace_opts_entries(&opts), kernel_opts_entries(&opts.kernel) },
		.min_words = 1,
		.max_words = 1,
	};
	g_auto(args) args = { 0 };
	g_autoptr(trace) trace = NULL;
	g_autoptr(session) session = NULL;
	g_autoptr(replay) replay = NULL;
	struct replay_tally tally;

	SR_TRY(args_parse(&spec, argv, &args));
	if (runs < 1)
		return sr_error_new(SR_ERR_INPUT, "--runs needs a positive number, not %d", runs);
	SR_TRY(args_check_output(&spec, NULL, &output));
	SR_TRY(trace_open(args.words[0], &opts, &trace, &session));
	SR_TRY(replay_trace(session, trace, &replay));
	SR_TRY(replay_repeat(session, replay, (unsigned)runs, &tally));

	// The output may be the input, whose failure must not give way to a run without it.
	bool keep = output &&
		    replay->verdict == (trace->outcome.title ? VERDICT_FAILURE : VERDICT_CLEAN);

	keep |= output && replay->verdict == VERDICT_FAILURE;
	if (keep)
		SR_TRY(save(session, trace, replay, output));
	if (args.json)
		print_json(trace, replay, &tally, keep ? output : NULL);
	else
		print_text(session, trace, replay, &tally);
	if (output)
		term_note(keep ? "saved %s" : "%s was not written: the outcome is not the trace's",
			  output);
	*status = verdict_status(replay->verdict);
	return NULL;
}

const struct command cmd_replay = {
	.name = "replay",
	.usage = "TRACE",
	.summary = "Enforce a trace's schedule",
	.description =
		"On the trace's own kernel the replay is exact. With --source, --config, --patch or\n"
		"--kernel, or on another machine, each switch is found again by its anchor.\n\n"
		"Exit status: 1 the trace's failure showed, 0 none did, 125 inconclusive.",
	.run = run_replay,
};
