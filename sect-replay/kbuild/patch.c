// SPDX-License-Identifier: GPL-2.0-or-later
// patch(1) runs in a scratch folder that holds only the files which the patch names. A patch that
// does not apply thus fails at once, and leaves no build tree half changed.
#include "kbuild/cache.h"
#include "kbuild/diff.h"
#include "kbuild/source.h"
#include "util/proc.h"
#include "util/term.h"

#define HUNKS_FAILED 1 // the exit status of patch(1), when it could read the patch

static void add_named(GHashTable *named, const struct source *source, const char *word)
{
	const char *slash = strchr(word, '/');

	if (slash && g_hash_table_contains(source->files, slash + 1))
		g_hash_table_add(named, g_strdup(slash + 1));
}

// Naming too many files does no harm.
static GHashTable *named_files(const struct source *source, GBytes *patch)
{
	GHashTable *named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree char *text =
		g_strndup(g_bytes_get_data(patch, NULL) ?: "", g_bytes_get_size(patch));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++) {
		if (!g_str_has_prefix(*line, "--- ") && !g_str_has_prefix(*line, "+++ ") &&
		    !g_str_has_prefix(*line, "diff "))
			continue;

		g_auto(GStrv) words = g_strsplit_set(*line, " \t\r", -1);

		for (char **word = words; *word; word++)
			add_named(named, source, *word);
		(*line)[strcspn(*line, "\t\r")] = '\0';
		add_named(named, source, *line); // a name with a space in it
	}
	return named;
}

static struct sr_error *stage(struct source *source, const GPtrArray *paths, const char *dir)
{
	ptr_array_each(char, path, paths) {
		const struct manifest_entry *entry = g_hash_table_lookup(source->files, path);
		g_autofree char *full = g_build_filename(dir, path, NULL);
		g_autoptr(GBytes) contents = NULL;

		SR_TRY(source_read(source, path, &contents));
		SR_TRY(manifest_write(full, entry->kind, contents));
	}
	return NULL;
}

static struct sr_error *run_patch(const struct source *source, const struct kernel_patch *patch,
				  const char *dir)
{
	const struct proc_opts opts = {
		.argv = STRV("patch", "-p1", "--unified", "--force", "--no-backup-if-mismatch",
			     "--reject-file=-"),
		.package = "patch",
		.cwd = dir,
		.clear_env = true,
		.input = g_bytes_get_data(patch->text, NULL),
		.input_len = g_bytes_get_size(patch->text),
		.merge_stderr = true,
	};
	g_auto(proc_result) result = { 0 };

	SR_TRY(proc_run(&opts, &result));

	const char *said = g_strchomp(result.out->str);

	if (result.status) {
		const char *damage = diff_damage_hint(patch->text);
		// In a checkout it may apply at the next commit, so `git bisect run` must go on.
		bool by_commit =
			source->head && source->dir && result.status == HUNKS_FAILED && !*damage;

		return sr_error_new(by_commit ? SR_ERR_INCONCLUSIVE : SR_ERR_INPUT,
				    "the patch %s does not apply:\n%s%s", patch->name, said,
				    damage);
	}
	if (strstr(said, " with fuzz "))
		term_note("the patch %s applied only with fuzz:\n%s", patch->name, said);
	return NULL;
}

static struct sr_error *take_back(struct source *source, const GPtrArray *staged, const char *dir)
{
	g_autoptr(GPtrArray) present = manifest_walk(dir);

	ptr_array_each(char, path, staged)
		g_hash_table_remove(source->files, path);
	ptr_array_each(char, path, present) {
		g_autofree char *full = g_build_filename(dir, path, NULL);
		g_autoptr(GBytes) contents = NULL;
		struct manifest_entry entry;

		SR_TRY(manifest_examine(full, NULL, &entry));
		SR_TRY(manifest_read(full, entry.kind, &contents));
		source_put(source, path, entry.kind, contents);
	}
	return NULL;
}

static struct sr_error *apply_diff(struct source *source, const struct kernel_patch *patch)
{
	g_autoptr(GHashTable) named = named_files(source, patch->text);
	g_autoptr(GPtrArray) paths = manifest_paths(named);
	g_autoptr(temp_dir) scratch = NULL;

	SR_TRY(cache_temp_dir(&scratch));
	SR_TRY(stage(source, paths, scratch->path));
	SR_TRY(run_patch(source, patch, scratch->path));
	return take_back(source, paths, scratch->path);
}

struct sr_error *source_apply_patch(struct source *source, const struct kernel_patch *patch)
{
	g_autoptr(GPtrArray) diffs = NULL;

	SR_TRY(diff_split(patch->name, patch->text, &diffs));
	for (unsigned i = 0; i < diffs->len; i++) {
		g_autofree char *part =
			g_strdup_printf("%s (diff %u of %u)", patch->name, i + 1, diffs->len);
		const struct kernel_patch one = { diffs->len > 1 ? part : patch->name,
						  diffs->pdata[i] };

		SR_TRY(apply_diff(source, &one));
	}
	return NULL;
}
