// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/command.h"
#include "cli/kernel_opts.h"
#include "cli/program_opts.h"
#include "triage/summary.h"
#include "triage/triage.h"
#include "util/file.h"
#include "util/interrupt.h"
#include "util/term.h"

#define DEFAULT_SECONDS 300
#define MAX_JOBS 1024

extern const struct command cmd_triage;

typedef struct options {
	char *out_dir, *shard;
	char **descriptions;
	int seconds, jobs;
	gint64 seed;
	gboolean merge, list;
	struct kernel_opts kernel;
} options;

static void options_clear(struct options *opts)
{
	g_free(opts->out_dir);
	g_free(opts->shard);
	g_strfreev(opts->descriptions);
	kernel_opts_clear(&opts->kernel);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(options, options_clear)

static struct sr_error *keep_shard(const char *shard, GPtrArray *crashes)
{
	g_auto(GStrv) parts = g_strsplit(shard, "/", -1);
	guint64 index, count;

	if (g_strv_length(parts) != 2 ||
	    !g_ascii_string_to_unsigned(parts[1], 10, 1, G_MAXINT, &count, NULL) ||
	    !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &index, NULL))
		return sr_error_new(SR_ERR_INPUT, "--shard takes I/N, with I from 1 to N, not '%s'",
				    shard);
	for (unsigned i = crashes->len; i--;)
		if (crash_shard(crashes->pdata[i], count) != index - 1)
			g_ptr_array_remove_index(crashes, i);
	return NULL;
}

static struct sr_error *find_crashes(const struct options *opts, char **paths, GPtrArray **ret)
{
	SR_TRY(crashes_find(paths, opts->out_dir, ret));
	if (!(*ret)->len)
		return sr_error_new(
			SR_ERR_INPUT,
			"found no crash in %s%s\n"
			"hint: name a work folder, crash folders or files, apart from the "
			"output folder",
			paths[0], paths[1] ? " or the other paths" : "");
	return opts->shard ? keep_shard(opts->shard, *ret) : NULL;
}

static struct sr_error *list_crashes(const struct options *opts, const struct args *args)
{
	g_autoptr(GPtrArray) crashes = NULL;
	g_autoptr(json_t) list = json_array();

	SR_TRY(find_crashes(opts, args->words, &crashes));
	ptr_array_each(const struct crash, crash, crashes) {
		json_t *files = json_array();

		array_each(const struct crash_file, file, crash->files)
			json_array_append_new(files, json_text(file->path));
		json_array_append_new(list,
				      json_pack("{so so so}", "name", json_text(crash->name),
						"path", json_text(crash->path), "files", files));
		if (!args->json)
			term_print("%s\n", crash->path);
	}
	if (args->json) {
		g_autoptr(json_t) json = json_pack("{sO}", "crashes", list);

		json_print(json);
	}
	return NULL;
}

static struct sr_error *make_out_dir(const char *out_dir)
{
	g_autofree char *results = g_build_filename(out_dir, RESULTS_FOLDER, NULL);
	g_autofree char *summary_path = g_build_filename(out_dir, "summary.json", NULL);

	SR_TRY(file_make_dir(results));
	return file_check_writable(summary_path);
}

static struct sr_error *work(const struct options *opts, char **paths, bool *interrupted)
{
	g_autoptr(GPtrArray) crashes = NULL;
	g_autoptr(syz_table) table = NULL;
	g_autoptr(kernel) guest_kernel = NULL;

	SR_TRY(find_crashes(opts, paths, &crashes));
	SR_TRY(syz_table_load(opts->descriptions, &table));
	SR_TRY(make_out_dir(opts->out_dir));
	SR_TRY(kernel_opts_resolve(&opts->kernel, NULL, &guest_kernel));

	const struct triage_opts triage = {
		.out_dir = opts->out_dir,
		.kernel = guest_kernel,
		.table = table,
		.descriptions = opts->descriptions,
		.jobs = opts->jobs ?: (int)g_get_num_processors(),
		.budget_seconds = opts->seconds,
		.seed = opts->seed,
	};
	g_autoptr(sr_error) err = triage_crashes(&triage, crashes);

	*interrupted = interrupt_pending();
	if (!*interrupted)
		return g_steal_pointer(&err);
	interrupt_clear();
	term_note("interrupted; the same command goes on from here");
	return NULL;
}

static struct sr_error *summarize(const char *out_dir, bool json, bool partial,
				  enum exit_status *status)
{
	g_autoptr(summary) all = NULL;

	SR_TRY(summary_write(out_dir, &all));
	if (json) {
		g_autoptr(json_t) object = summary_json(all);

		json_print(object);
	} else {
		g_autofree char *table = summary_table(all);

		term_print("%s", table);
	}

	unsigned unreadable = summary_count(all, RESULT_UNREADABLE);

	if (summary_count(all, RESULT_ERROR) ||
	    (!partial && unreadable && unreadable == all->members->len))
		*status = EXIT_ERROR;
	else if (!partial && summary_count(all, RESULT_UNFINISHED))
		*status = EXIT_INCONCLUSIVE;
	return NULL;
}

static struct sr_error *check_options(const struct options *opts)
{
	if (!opts->list && (!opts->out_dir || !*opts->out_dir))
		return sr_error_new(SR_ERR_INPUT, "triage needs a folder for its results: -o DIR");
	if (opts->seconds < 1)
		return sr_error_new(SR_ERR_INPUT, "--time must be at least 1 second");
	if (opts->jobs < 0 || opts->jobs > MAX_JOBS)
		return sr_error_new(SR_ERR_INPUT, "-j must be from 1 to %d", MAX_JOBS);
	if (opts->merge && (opts->shard || opts->list))
		return sr_error_new(SR_ERR_INPUT, "--merge goes with neither --shard nor --list");
	return NULL;
}

static struct sr_error *run_triage(char **argv, enum exit_status *status)
{
	g_auto(options) opts = { .seconds = DEFAULT_SECONDS, .seed = 1 };
	const GOptionEntry entries[] = {
		{ "output", 'o', 0, G_OPTION_ARG_FILENAME, &opts.out_dir,
		  "Keep the results in DIR, and go on from those that are there", "DIR" },
		{ "time", 0, 0, G_OPTION_ARG_INT, &opts.seconds,
		  "Search each crash for so long (default: " G_STRINGIFY(DEFAULT_SECONDS) ")",
		  "SECONDS" },
		{ "jobs", 'j', 0, G_OPTION_ARG_INT, &opts.jobs,
		  "Run N guests side by side (default: one a core)", "N" },
		{ "seed", 0, 0, G_OPTION_ARG_INT64, &opts.seed, "Seed the searches", "N" },
		{ "descriptions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &opts.descriptions,
		  "Add descriptions of system calls (repeatable)", "PATH" },
		SYZKALLER_OPTION,
		{ "shard", 0, 0, G_OPTION_ARG_FILENAME, &opts.shard,
		  "Work on part I of N, counted from 1", "I/N" },
		{ "merge", 0, 0, G_OPTION_ARG_NONE, &opts.merge,
		  "Each PATH is the output of a triage: join them in DIR", NULL },
		{ "list", 0, 0, G_OPTION_ARG_NONE, &opts.list,
		  "Only print the crashes, in the order of the work", NULL },
		G_OPTION_ENTRY_NULL,
	};
	const struct args_spec spec = { &cmd_triage,
					{ entries, kernel_opts_entries(&opts.kernel) },
					.min_words = 1,
					.max_words = G_MAXUINT };
	g_auto(args) parsed = { 0 };
	bool interrupted = false;

	SR_TRY(args_parse(&spec, argv, &parsed));
	SR_TRY(check_options(&opts));
	if (opts.list)
		return list_crashes(&opts, &parsed);
	if (opts.merge) {
		SR_TRY(triage_merge(parsed.words, opts.out_dir));
		SR_TRY(make_out_dir(opts.out_dir));
	} else {
		SR_TRY(work(&opts, parsed.words, &interrupted));
	}
	// What is unfinished after a shard belongs to the other shards.
	return summarize(opts.out_dir, parsed.json, opts.shard && !interrupted, status);
}

const struct command cmd_triage = {
	.name = "triage",
	.usage = "PATH... -o DIR",
	.summary = "Turn a fuzzer's crashes into traces and explained races",
	.description =
		"Each PATH is a syz-manager work folder, a crash folder, or a loose reproducer, log\n"
		"or report. Each crash is reproduced, shrunk and explained, and crashes that come\n"
		"from one race become one finding. DIR gets summary.txt, summary.json, index.html\n"
		"and a folder for each crash.\n\n"
		"The exit status is 0 once every crash has had its turn, reproduced or not.",
	.run = run_triage,
};
