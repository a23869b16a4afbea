// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/render.h"
#include "cli/both_orders_print.h"
#include "cli/command.h"
#include "cli/trace_open.h"
#include "analysis/data_race.h"
#include "blame/explanation.h"
#include "minimize/minimize.h"
#include "replay/replay.h"
#include "util/file.h"
#include "util/term.h"

// Blame costs runs for each preemption, and few races need more than this.
#define FEW_PREEMPTIONS 4

extern const struct command cmd_explain;

static struct sr_error *explain_data_race(struct session *session, const struct replay *replayed,
					  struct explanation **ret)
{
	g_autoptr(GArray) races = g_array_new(false, true, sizeof(struct race));

	g_array_set_size(races, 1);
	if (!data_race_shows(session->symtab, replayed->run, replayed->title, (void *)races->data))
		return sr_error_new(SR_ERR_INCONCLUSIVE, "the replay does not show the data race");
	*ret = explanation_new(session->symtab, replayed->run, replayed->title, races);
	return NULL;
}

static struct sr_error *explain_trace(struct session *session, const struct trace *recorded,
				      struct explanation **ret)
{
	g_autoptr(replay) replayed = NULL;

	SR_TRY(replay_trace(session, recorded, &replayed));
	if (recorded->outcome.title)
		SR_TRY(replay_require_failure(replayed));
	if (replayed->fidelity != FIDELITY_EXACT) {
		g_autofree char *how = replay_describe(replayed);

		term_note("%s", g_strchomp(how));
	}
	if (replayed->title && !replayed->run->title)
		return explain_data_race(session, replayed, ret);

	unsigned before = run_preemptions(replayed->run), runs = 0;

	if (replayed->run->title && before > FEW_PREEMPTIONS) {
		SR_TRY(minimize_schedule(session, &replayed->run, &replayed->rules, &runs));
		if (run_preemptions(replayed->run) < before)
			term_note("explaining a minimised schedule, with %u of the %u preemptions; "
				  "`minimize` saves it",
				  run_preemptions(replayed->run), before);
	}
	SR_TRY(explanation_create(session, replayed->run, replayed->rules, ret));
	(*ret)->runs += runs;
	if (!replayed->run->title && replayed->verdict == VERDICT_INCONCLUSIVE)
		(*ret)->doubt = g_strdup(replayed->reason);
	return NULL;
}

static struct sr_error *write_files(const struct explanation *ex, const char *html,
				    const char *perfetto)
{
	if (html) {
		g_autofree char *page = explanation_html(ex);

		SR_TRY(file_write(html, page, strlen(page)));
	}
	if (perfetto) {
		g_autoptr(json_t) timeline = explanation_perfetto(ex);

		SR_TRY(json_save(perfetto, timeline));
	}
	return NULL;
}

// For a data race that is the trace's failure as such. *@saved is the trace of a crash, if any.
static struct sr_error *try_both_orders(struct session *session, const struct explanation *ex,
					const char *path, struct both_orders **ret, char **saved)
{
	g_autofree char *name = file_stem(path), *stem = g_strconcat(name, ".crash", NULL);
	g_autoptr(trace) crash = NULL;

	SR_TRY(both_orders_run(session, ex->run, (void *)ex->races->data, ret));
	if (!(*ret)->failed)
		return NULL;
	SR_TRY(trace_capture(session, (*ret)->failed, (*ret)->failed_rules, "explain", 0, &crash));

	g_autoptr(sr_error) err = trace_save_or_name(crash, stem, saved);

	if (err)
		term_note("the run that failed was not saved: %s", err->message);
	return NULL;
}

static void print_explanation(const struct explanation *ex, const struct both_orders *orders,
			      const char *saved, bool json, bool diagram_only)
{
	if (json) {
		g_autoptr(json_t) object = explanation_json(ex);

		json_object_set_new(object, "both_orders",
				    orders ? both_orders_json(orders, saved) : json_null());
		json_print(object);
		return;
	}

	g_autofree char *text = diagram_only ? explanation_diagram(ex) : explanation_text(ex);

	if (!text[0])
		term_note("there is no race to draw");
	term_print("%s", text);

	g_autofree char *answer = orders ? both_orders_text(orders, saved) : NULL;

	if (answer)
		term_print("\n%s", answer);
}

static struct sr_error *run_explain(char **argv, enum exit_status *status)
{
	g_auto(trace_opts) opts = { .jobs = 1 };
	g_autofree char *html = NULL;
	g_autofree char *perfetto = NULL;
	gboolean diagram_only = false;
	const GOptionEntry options[] = {
		{ "html", 0, 0, G_OPTION_ARG_FILENAME, &html, "Also write one self-contained page",
		  "FILE" },
		{ "perfetto", 0, 0, G_OPTION_ARG_FILENAME, &perfetto,
		  "Also write the timeline as Trace Event JSON", "FILE" },
		{ "diagram", 0, 0, G_OPTION_ARG_NONE, &diagram_only,
		  "Print only the diagram, for a commit message", NULL },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = {
		&cmd_explain,
		{ options, kernel_opts_entries(&opts.kernel), trace_opts_entries(&opts) },
		.min_words = 1,
		.max_words = 1,
	};
	g_auto(args) parsed = { 0 };
	g_autoptr(trace) recorded = NULL;
	g_autoptr(session) opened = NULL;
	g_autoptr(explanation) ex = NULL;
	g_autoptr(both_orders) orders = NULL;
	g_autofree char *saved = NULL;

	SR_TRY(args_parse(&spec, argv, &parsed));
	SR_TRY(args_check_output(&spec, parsed.words, &html));
	SR_TRY(args_check_output(&spec, parsed.words, &perfetto));
	SR_TRY(trace_open(parsed.words[0], &opts, &recorded, &opened));
	SR_TRY(explain_trace(opened, recorded, &ex));
	if (ex->title && !ex->run->title && !diagram_only)
		SR_TRY(try_both_orders(opened, ex, parsed.words[0], &orders, &saved));
	print_explanation(ex, orders, saved, parsed.json, diagram_only);
	if (ex->doubt)
		*status = EXIT_INCONCLUSIVE;
	return write_files(ex, html, perfetto);
}

const struct command cmd_explain = {
	.name = "explain",
	.usage = "TRACE",
	.summary = "Name the racing accesses, and draw the interleaving",
	.description =
		"Replays TRACE, then moves each preemption both ways until the failure goes. The\n"
		"accesses at which it goes are the race. For a clean trace, lists its conflicts.\n"
		"The exit status is 0 once it has explained, and 125 if the trace's failure does\n"
		"not show.",
	.run = run_explain,
};
