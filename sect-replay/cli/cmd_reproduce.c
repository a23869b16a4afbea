// SPDX-License-Identifier: GPL-2.0-or-later
// `reproduce`: the triage of one crash whose report is all that there is.
#include "cli/command.h"
#include "cli/kernel_opts.h"
#include "finding/finding.h"
#include "kbuild/kernel.h"
#include "report/report.h"
#include "triage/triage.h"
#include "util/file.h"
#include "util/term.h"

#define DEFAULT_SECONDS 600
#define MAX_JOBS 256

extern const struct command cmd_reproduce;

typedef struct reproduce_options {
	char *out_dir;
	char **corpora, **logs, **descriptions;
	int seconds, jobs;
	gint64 seed;
	struct kernel_opts kernel;
} reproduce_options;

static void options_clear(struct reproduce_options *opts)
{
	g_free(opts->out_dir);
	g_strfreev(opts->corpora);
	g_strfreev(opts->logs);
	g_strfreev(opts->descriptions);
	kernel_opts_clear(&opts->kernel);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(reproduce_options, options_clear)

static struct sr_error *check_readable(char *const *paths)
{
	for (; paths && *paths; paths++)
		if (!g_file_test(*paths, G_FILE_TEST_EXISTS))
			return sr_error_new(SR_ERR_INPUT, "%s: No such file or directory", *paths);
	return NULL;
}

static struct sr_error *check_inputs(const struct reproduce_options *opts, const char *path)
{
	g_autoptr(report) crash = NULL;

	if (opts->seconds < 1)
		return sr_error_new(SR_ERR_INPUT, "--time must be at least 1 second");
	if (opts->jobs < 0 || opts->jobs > MAX_JOBS)
		return sr_error_new(SR_ERR_INPUT, "-j must be from 1 to %d", MAX_JOBS);
	SR_TRY(report_parse_file(path, &crash));
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return sr_error_new(SR_ERR_INPUT,
				    "%s is read more than once, so it must be a regular file",
				    path);
	if (!crash || !crash->stacks->len)
		return sr_error_new(SR_ERR_INPUT, "%s holds no crash report with a stack to aim at",
				    path);
	return check_readable(opts->corpora) ?: check_readable(opts->logs);
}

// The finding's files have fixed names, such as report.txt, so the folder must be our own.
static struct sr_error *make_out_dir(struct reproduce_options *opts, const char *report)
{
	g_autofree char *name = file_stem(report), *stem = g_strconcat(name, ".repro", NULL);

	if (!opts->out_dir)
		return file_make_numbered_dir(stem, &opts->out_dir);
	SR_TRY(file_make_dir(opts->out_dir));

	g_autoptr(GDir) listing = g_dir_open(opts->out_dir, 0, NULL);

	if (listing && g_dir_read_name(listing))
		return sr_error_new(SR_ERR_INPUT, "%s is not empty; give -o a new folder",
				    opts->out_dir);
	return file_check_dir_writable(opts->out_dir);
}

static json_t *file_json(const char *dir, const char *name)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);

	return json_text(g_file_test(path, G_FILE_TEST_EXISTS) ? path : NULL);
}

static void print_json(const struct result *result, const struct finding *found, const char *dir)
{
	g_autoptr(json_t) json = json_pack(
		"{s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "verdict",
		result->state == RESULT_REPRODUCED ? "failure" : "inconclusive", "title",
		json_text(found ? found->title : NULL), "reported_title", json_text(result->title),
		"likeness", json_text(result->likeness), "reason", json_text(result->reason),
		"program", json_text(result->program), "trace", file_json(dir, FINDING_TRACE),
		"c_reproducer", file_json(dir, FINDING_C), "syz_reproducer",
		file_json(dir, FINDING_SYZ), "report", file_json(dir, FINDING_MAIL));

	json_print(json);
}

static void print_text(const struct result *result, const struct finding *found, const char *dir)
{
	ptr_array_each(const char, note, result->notes)
		term_print("Note: %s.\n", note);
	if (result->state != RESULT_REPRODUCED)
		term_print_bold("inconclusive: %s\n", result->reason);
	else
		term_print_bold("failure: %s\n", found->title);
	if (result->state == RESULT_REPRODUCED && streq(result->likeness, "stacks"))
		term_print(
			"The report's title is \"%s\". Only a function in the stacks links the two.\n",
			result->title);
	if (found)
		term_print("It takes %u call%s and %u preemption%s.\nSaved " FINDING_TRACE
			   ", " FINDING_C ", " FINDING_SYZ " and " FINDING_MAIL " in %s.\n",
			   result->calls_after, plural(result->calls_after), found->preemptions,
			   plural(found->preemptions), dir);
}

static struct sr_error *reproduce(struct reproduce_options *opts, const char *path,
				  struct result *result)
{
	g_autoptr(crash) one = crash_of_files(path, opts->logs);
	g_autoptr(syz_table) table = NULL;
	g_autoptr(kernel) guest_kernel = NULL;

	SR_TRY(check_inputs(opts, path));
	SR_TRY(syz_table_load(opts->descriptions, &table));
	SR_TRY(make_out_dir(opts, path));
	SR_TRY(kernel_opts_resolve(&opts->kernel, NULL, &guest_kernel));

	const struct triage_opts triage = {
		.kernel = guest_kernel,
		.table = table,
		.descriptions = opts->descriptions,
		.corpora = opts->corpora,
		.budget_seconds = opts->seconds,
		.seed = opts->seed,
	};

	result->name = g_strdup(one->name);
	result->path = g_strdup(one->path);
	result->kernel = g_strdup(guest_kernel->id);
	result->budget_seconds = opts->seconds;
	SR_TRY(triage_one(&triage, one, opts->jobs ?: (int)g_get_num_processors(), opts->out_dir,
			  result));
	return result_save(result, opts->out_dir);
}

static struct sr_error *run_reproduce(char **argv, enum exit_status *status)
{
	g_auto(reproduce_options) opts = { .seconds = DEFAULT_SECONDS, .seed = 1 };
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &opts.out_dir,
		  "Save the results in this new folder (default: the report's name, with .repro)",
		  "DIR" },
		{ "corpus", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts.corpora,
		  "Start from a corpus.db, or a folder of .syz programs (repeatable)", "PATH" },
		{ "log", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts.logs,
		  "Try the programs of this fuzzer's log first (repeatable)", "FILE" },
		{ "time", 0, 0, G_OPTION_ARG_INT, &opts.seconds,
		  "Search for so long (default: " G_STRINGIFY(DEFAULT_SECONDS) ")", "SECONDS" },
		{ "jobs", 'j', 0, G_OPTION_ARG_INT, &opts.jobs,
		  "Run N guests side by side (default: one a core)", "N" },
		{ "seed", 0, 0, G_OPTION_ARG_INT64, &opts.seed,
		  "Seed of the random choices (default: 1)", "N" },
		{ "descriptions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts.descriptions,
		  "Add descriptions of system calls (repeatable)", "PATH" },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = { &cmd_reproduce,
					{ entries, kernel_opts_entries(&opts.kernel) },
					.min_words = 1,
					.max_words = 1 };
	g_auto(args) parsed = { 0 };
	g_autoptr(result) outcome = result_new();
	g_autoptr(finding) found = NULL;

	SR_TRY(args_parse(&spec, argv, &parsed));
	SR_TRY(reproduce(&opts, parsed.words[0], outcome));
	if (result_has_finding(outcome))
		SR_TRY(finding_load(opts.out_dir, &found));
	(parsed.json ? print_json : print_text)(outcome, found, opts.out_dir);
	*status = outcome->state == RESULT_REPRODUCED ? EXIT_FAILED : EXIT_INCONCLUSIVE;
	return NULL;
}

const struct command cmd_reproduce = {
	.name = "reproduce",
	.usage = "REPORT",
	.summary = "Find a program and a trace for a report that has no reproducer",
	.description =
		"REPORT is a KCSAN or KASAN report, or another with a stack. Programs are generated until\n"
		"they reach each stack, joined on one object, and searched. The one that fails is shrunk,\n"
		"and saved with its trace and a C reproducer.\n\n"
		"Exit status: 1 the failure showed, 125 it did not.",
	.run = run_reproduce,
};
