// SPDX-License-Identifier: GPL-2.0-or-later
// `triage --merge`: copies the results of several output folders into one.
#include "finding/finding.h"
#include "trace-format/trace.h"
#include "triage/triage.h"
#include "util/file.h"
#include "util/term.h"

static bool is_better(const struct result *a, const struct result *b)
{
	static const int merits[] = {
		[RESULT_UNFINISHED] = 0,     [RESULT_ERROR] = 1,       [RESULT_UNREADABLE] = 2,
		[RESULT_NOT_REPRODUCED] = 3, [RESULT_OTHER_CRASH] = 4, [RESULT_REPRODUCED] = 5,
	};

	if (a->state == b->state)
		return !result_has_finding(a) && a->seconds > b->seconds;
	return merits[a->state] > merits[b->state];
}

static struct sr_error *copy_file(const char *from_dir, const char *to_dir, const char *name)
{
	g_autofree char *from = g_build_filename(from_dir, name, NULL);
	g_autofree char *to = g_build_filename(to_dir, name, NULL);
	g_autoptr(GBytes) data = NULL;

	if (!g_file_test(from, G_FILE_TEST_IS_REGULAR))
		return file_remove_tree(to);
	SR_TRY(file_read(from, TRACE_MAX_BYTES, &data));
	return file_write(to, g_bytes_get_data(data, NULL), g_bytes_get_size(data));
}

static struct sr_error *merge_result(const char *from, const char *to)
{
	// The result comes last, so that a merge that is killed can simply be repeated.
	static const char *const names[] = {
		FINDING_TRACE, FINDING_MAIL, FINDING_PAGE, FINDING_SYZ,
		FINDING_C,     FINDING_JSON, RESULT_LOG,   RESULT_FILE
	};
	g_autoptr(result) theirs = NULL, ours = NULL;
	g_autoptr(sr_error) damage = result_load(from, &theirs);

	if (damage) {
		term_note("left out: %s", damage->message);
		return NULL;
	}
	sr_error_free(result_load(to, &ours));
	if (ours && !streq(ours->kernel, theirs->kernel))
		return sr_error_new(SR_ERR_INPUT, "%s is for kernel %s, but %s is for kernel %s",
				    from, theirs->kernel, to, ours->kernel);
	if (ours && !is_better(theirs, ours))
		return NULL;
	SR_TRY(file_make_dir(to));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		SR_TRY(copy_file(from, to, names[i]));
	return NULL;
}

struct sr_error *triage_merge(char *const *dirs, const char *out_dir)
{
	for (; *dirs; dirs++) {
		g_auto(GStrv) ids = NULL;

		SR_TRY(results_list(*dirs, &ids));
		for (char **id = ids; *id; id++) {
			g_autofree char *from = g_build_filename(*dirs, RESULTS_FOLDER, *id, NULL);
			g_autofree char *to = g_build_filename(out_dir, RESULTS_FOLDER, *id, NULL);

			SR_TRY(merge_result(from, to));
		}
	}
	return NULL;
}
