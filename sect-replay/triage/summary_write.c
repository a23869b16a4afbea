// SPDX-License-Identifier: GPL-2.0-or-later
// The summary's three files.
#include "triage/summary.h"
#include "util/file.h"
#include "util/term.h"

static struct sr_error *write_text(const struct summary *summary, const char *name,
				   const char *text)
{
	g_autofree char *path = g_build_filename(summary->out_dir, name, NULL);

	return file_write(path, text, strlen(text));
}

struct sr_error *summary_write(const char *out_dir, struct summary **ret)
{
	g_autofree char *lock_path = g_build_filename(out_dir, ".lock", NULL);
	g_autofree char *json_path = g_build_filename(out_dir, "summary.json", NULL);
	g_autoptr(summary) made = NULL;
	g_autoptr(file_lock) lock = NULL;

	// Shards may share the folder. The last one to get here sees all their results.
	SR_TRY(file_lock_acquire(lock_path, "another summary", &lock));
	SR_TRY(summary_load(out_dir, &made));

	g_autoptr(json_t) json = summary_json(made);
	g_autofree char *table = summary_table(made);
	g_autofree char *escaped = term_escape(table);
	g_autofree char *page = summary_html(made);

	SR_TRY(json_save(json_path, json));
	SR_TRY(write_text(made, "summary.txt", escaped));
	SR_TRY(write_text(made, "index.html", page));
	*ret = g_steal_pointer(&made);
	return NULL;
}
