// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/trace_open.h"
#include "kbuild/cache.h"
#include "kbuild/hook.h"
#include "kbuild/manage.h"
#include "bisect/bisect.h"
#include "verify/verify.h"
#include "util/term.h"

extern const struct command cmd_bisect;

typedef struct bisect_request {
	struct trace_opts opts;
	char *good, *bad;
	gboolean fix, keep;
	int runs;

	struct trace *trace;
	struct kernel_spec *spec; // each commit's kernel is this, at that commit
	struct verify_control *control;
} request;

static void request_clear(struct bisect_request *request)
{
	trace_opts_clear(&request->opts);
	g_free(request->good);
	g_free(request->bad);
	g_clear_pointer(&request->control, verify_control_free);
	g_clear_pointer(&request->trace, trace_free);
	kernel_spec_free(request->spec);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(request, request_clear)

static struct sr_error *judge_kernel(struct bisect_request *request, struct kernel *kernel,
				     struct bisect_step *step)
{
	const struct verify_opts opts = { .max_runs = request->runs };
	g_autoptr(session) guests = NULL;
	g_autoptr(verify_result) result = NULL;

	SR_TRY(trace_open_session(request->trace, &request->opts, kernel, &guests));
	if (!request->control) {
		SR_TRY(verify_control_run(guests, request->trace, &request->control));
		step->state = BISECT_SHOWS;
		step->reason = g_strdup("the trace's failure showed");
		return NULL;
	}
	SR_TRY(verify_kernel(guests, request->control, &opts, &result));
	step->state = result->outcome == VERIFY_STILL_FAILS ? BISECT_SHOWS
		      : result->outcome == VERIFY_FIXED     ? BISECT_ABSENT
							    : BISECT_SKIPPED;
	step->reason = g_strdup(result->reason);
	return NULL;
}

// Takes @err: a commit that is at fault is skipped, and any other error ends the bisection.
static struct sr_error *skip_or_fail(struct sr_error *err, bool skip_input,
				     struct bisect_step *step)
{
	if (!err ||
	    !(err->code == SR_ERR_INCONCLUSIVE || (skip_input && err->code == SR_ERR_INPUT)))
		return err;
	step->state = BISECT_SKIPPED;
	step->reason = g_steal_pointer(&err->message);
	sr_error_free(err);
	return NULL;
}

static struct sr_error *judge_commit(void *context, struct bisect_step *step)
{
	struct bisect_request *request = context;
	g_autoptr(kernel) built = NULL;
	bool first = !request->control;

	g_free(request->spec->commit);
	request->spec->commit = g_strdup(step->commit);
	// Once one commit has built, bad input can only be a --patch that does not fit another.
	SR_TRY(skip_or_fail(kernel_get(request->spec, &built), !first, step));
	if (!built)
		return NULL;
	SR_TRY(skip_or_fail(judge_kernel(request, built, step), false, step));

	// Each takes hundreds of megabytes. The first is needed again after an interruption.
	g_autofree char *id = g_strdup(built->id);
	bool discard = built->fresh && !first && !request->keep;

	g_clear_pointer(&built, kernel_unref);
	return discard ? kernel_remove(id) : NULL;
}

// A verdict holds for as long as all that went into it is the same.
static struct sr_error *journal_path(const struct bisect_request *request, const char *trace_path,
				     char **ret)
{
	g_autoptr(json_t) recipe = kernel_spec_to_json(request->spec);
	g_autoptr(GBytes) trace_bytes = NULL;

	SR_TRY(file_read(trace_path, SIZE_MAX, &trace_bytes));
	SR_TRY(cache_make_dirs());

	g_autofree char *recipe_text = json_dumps(recipe, 0);
	g_autofree char *trace_hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, trace_bytes);
	g_autofree char *key =
		g_strdup_printf("bisect " SR_VERSION " %s %s %d %d %s", hook_digest(), trace_hash,
				request->fix, request->runs, recipe_text);

	*ret = cache_memo_path(key);
	return NULL;
}

static void print_json(const struct bisect_result *result, const char *cited, bool fix)
{
	g_autofree char *fixes = cited && !fix ? g_strconcat("Fixes: ", cited, NULL) : NULL;
	json_t *candidates = json_array(), *log = json_array();

	ptr_array_each(char, commit, result->candidates)
		json_array_append_new(candidates, json_text(commit));
	ptr_array_each(struct bisect_step, step, result->steps)
		json_array_append_new(log, json_pack("{s:s, s:s, s:o}", "commit", step->commit,
						     "state", bisect_state_name(step->state),
						     "reason", json_text(step->reason)));

	g_autoptr(json_t) json =
		json_pack("{s:o, s:i, s:o, s:o, s:o, s:o}", "commit", json_text(result->commit),
			  "steps", result->steps->len, "fixes", json_text(fixes), "reason",
			  json_text(result->reason), "candidates", candidates, "log", log);

	json_print(json);
}

static void print_result(const struct bisect_request *request, const struct bisect_result *result,
			 bool json)
{
	const char *repository = request->spec->source;
	g_autofree char *cited = result->commit ? bisect_cite(repository, result->commit) : NULL;
	unsigned steps = result->steps->len;

	if (json) {
		print_json(result, cited, request->fix);
	} else if (cited) {
		term_print("After %u step%s, the first commit at which the race %s is %s.\n\n",
			   steps, plural(steps), request->fix ? "is gone" : "shows",
			   result->commit);
		term_print_bold("%s %s\n", request->fix ? "Fixed by commit" : "Fixes:", cited);
	} else {
		term_print("Inconclusive: %s\n", result->reason);
		ptr_array_each(char, commit, result->candidates) {
			g_autofree char *candidate = bisect_cite(repository, commit);

			term_print("  %s\n", candidate);
		}
	}
}

static struct sr_error *prepare(struct bisect_request *request, const char *trace_path)
{
	if (!request->opts.kernel.source || !request->good || !request->bad)
		return sr_error_new(SR_ERR_INPUT, "bisect needs --source, --good and --bad");
	if (request->runs < 0)
		return sr_error_new(SR_ERR_INPUT, "--runs cannot be negative");
	SR_TRY(trace_load(trace_path, &request->trace));

	g_autoptr(kernel_spec) recipe = trace_kernel_spec(request->trace);
	const struct kernel_origin origin = { request->trace->kernel.id, recipe };

	return kernel_opts_spec(&request->opts.kernel, &origin, &request->spec);
}

static struct sr_error *run_bisect(char **argv, enum exit_status *status)
{
	g_auto(request) asked = { 0 };
	g_auto(args) line = { 0 };
	const GOptionEntry options[] = {
		{ "good", 0, 0, G_OPTION_ARG_FILENAME, &asked.good, "A commit without the race",
		  "REV" },
		{ "bad", 0, 0, G_OPTION_ARG_FILENAME, &asked.bad, "A commit with the race", "REV" },
		{ "fix", 0, 0, G_OPTION_ARG_NONE, &asked.fix,
		  "Find the commit that fixed it, and not its cause", NULL },
		{ "runs", 0, 0, G_OPTION_ARG_INT, &asked.runs,
		  "Search up to N schedules at a commit, as verify does", "N" },
		{ "keep", 0, 0, G_OPTION_ARG_NONE, &asked.keep,
		  "Leave each commit's kernel in the cache", NULL },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = {
		.command = &cmd_bisect,
		.options = { options, kernel_opts_entries(&asked.opts.kernel),
			     trace_opts_entries(&asked.opts) },
		.min_words = 1,
		.max_words = 1,
	};
	g_autofree char *journal = NULL;
	g_autoptr(bisect_result) result = NULL;

	SR_TRY(args_parse(&spec, argv, &line));
	SR_TRY(prepare(&asked, line.words[0]));
	SR_TRY(journal_path(&asked, line.words[0], &journal));

	const struct bisect_opts opts = {
		.repository = asked.spec->source,
		.good = asked.good,
		.bad = asked.bad,
		.fix = asked.fix,
		.journal = journal,
		.judge = judge_commit,
		.context = &asked,
	};
	struct sr_error *err = bisect_run(&opts, &result);

	if (err && g_file_test(journal, G_FILE_TEST_EXISTS))
		term_note("the steps so far are saved: the same command goes on from here");
	SR_TRY(err);
	print_result(&asked, result, line.json);
	*status = result->commit ? EXIT_CLEAN : EXIT_INCONCLUSIVE;
	return NULL;
}

const struct command cmd_bisect = {
	.name = "bisect",
	.usage = "TRACE --source TREE --good REV --bad REV",
	.summary = "Find the commit that caused a race, or that fixed it",
	.description =
		"Each commit is built in the cache and judged as verify judges a patch. One that does\n"
		"not build, boot or give a verdict is skipped. TREE, its index and its own bisection\n"
		"are only read. After an interruption, the same command goes on where it was.\n\n"
		"Exit status: 0 if one commit is named, 125 if there is only a range or a reason.\n",
	.run = run_bisect,
};
