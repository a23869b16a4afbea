// SPDX-License-Identifier: GPL-2.0-or-later
#include "triage/crash.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "triage/result.h"

/** A digest covers a file's size and this much of its start. */
#define DIGEST_BYTES (1 << 20)

struct crash_finder {
	GPtrArray *crashes;
	GHashTable *seen; // the device and inode of each folder and file, which links may repeat
};

static void crash_file_clear(void *data)
{
	g_free(((struct crash_file *)data)->path);
}

void crash_free(struct crash *crash)
{
	g_free(crash->name);
	g_free(crash->path);
	g_free(crash->id);
	g_array_unref(crash->files);
	g_free(crash->error);
	g_free(crash);
}

static struct crash *crash_new(const char *path)
{
	struct crash *crash = g_new0(struct crash, 1);

	crash->path = g_canonicalize_filename(path, NULL);
	crash->name = g_path_get_basename(crash->path);

	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, crash->path, -1);
	g_autofree char *stem = g_strndup(crash->name, 40);

	g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_", '_');
	crash->id = g_strdup_printf("%s-%.8s", stem, hash);
	crash->files = g_array_new(false, true, sizeof(struct crash_file));
	g_array_set_clear_func(crash->files, crash_file_clear);
	return crash;
}

static void crash_add_file(struct crash *crash, enum crash_file_kind kind, const char *path)
{
	struct crash_file file = { kind, g_canonicalize_filename(path, NULL) };
	unsigned at = crash->files->len;

	while (at && g_array_index(crash->files, struct crash_file, at - 1).kind > kind)
		at--;
	g_array_insert_val(crash->files, at, file);
}

struct crash *crash_of_files(const char *report, char *const *logs)
{
	struct crash *crash = crash_new(report);

	crash_add_file(crash, CRASH_FILE_REPORT, report);
	for (; logs && *logs; logs++)
		crash_add_file(crash, CRASH_FILE_LOG, *logs);
	return crash;
}

static enum crash_file_kind best_kind(const struct crash *crash)
{
	return crash->files->len ? g_array_index(crash->files, struct crash_file, 0).kind
				 : CRASH_FILE_TITLE;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct sr_error *folder_list(const char *path, char ***ret)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);

	if (!dir)
		return sr_error_new(SR_ERR_INPUT, "cannot list %s: %s", path, g_strerror(errno));

	GPtrArray *names = g_ptr_array_new();

	for (const char *name; (name = g_dir_read_name(dir));)
		if (*name != '.')
			g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	g_ptr_array_add(names, NULL);
	*ret = (char **)g_ptr_array_free(names, false);
	return NULL;
}

/** Whether this is the first visit to @path, by whatever name. */
static bool first_visit(struct crash_finder *finder, const char *path)
{
	struct stat st;

	return stat(path, &st) ||
	       g_hash_table_add(finder->seen, g_strdup_printf("%ju:%ju", (uintmax_t)st.st_dev,
							      (uintmax_t)st.st_ino));
}

static void absorb(GPtrArray *crashes, struct crash *into, struct crash *other)
{
	array_each(const struct crash_file, file, other->files)
		crash_add_file(into, file->kind, file->path);
	g_ptr_array_remove(crashes, other);
}

static bool are_siblings(const struct crash *a, const struct crash *b)
{
	g_autofree char *x = g_path_get_dirname(a->path), *y = g_path_get_dirname(b->path);

	return streq(x, y);
}

static int compare_ease(const void *a, const void *b)
{
	return (int)best_kind(*(struct crash *const *)a) -
	       (int)best_kind(*(struct crash *const *)b);
}

/** "repro.c", "report.txt" and "console.log" side by side are the parts of one crash. */
static void join_anonymous(GPtrArray *crashes, const char *name)
{
	g_ptr_array_sort(crashes, compare_ease);
	for (unsigned i = 0; i < crashes->len; i++) {
		struct crash *first = crashes->pdata[i];

		if (!crash_file_is_anonymous(first->path))
			continue;
		for (unsigned j = crashes->len; --j > i;) {
			struct crash *other = crashes->pdata[j];

			if (are_siblings(first, other) && crash_file_is_anonymous(other->path))
				absorb(crashes, first, other);
		}
		if (name) {
			g_free(first->name);
			first->name = g_strdup(name);
		}
	}
}

/**
 * Files with one stem are one crash. So are one program and one report, as syzbot offers them.
 * A crash whose files do not name it is called @name, unless that is NULL.
 */
static void add_loose_files(struct crash_finder *finder, const GPtrArray *paths, const char *name)
{
	g_autoptr(GHashTable) stems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GPtrArray *crashes = g_ptr_array_new_with_free_func((GDestroyNotify)crash_free);

	ptr_array_each(const char, path, paths) {
		if (!first_visit(finder, path))
			continue;

		g_autofree char *stem = crash_file_stem(path);
		struct crash *crash = g_hash_table_lookup(stems, stem);

		if (!crash) {
			crash = crash_new(path);
			g_ptr_array_add(crashes, crash);
			g_hash_table_insert(stems, g_steal_pointer(&stem), crash);
		}
		crash_add_file(crash, crash_file_kind(path), path);
	}
	join_anonymous(crashes, name);
	if (crashes->len == 2 && best_kind(crashes->pdata[0]) < CRASH_FILE_REPORT &&
	    best_kind(crashes->pdata[1]) == CRASH_FILE_REPORT)
		absorb(crashes, crashes->pdata[0], crashes->pdata[1]);
	g_ptr_array_extend_and_steal(finder->crashes, crashes);
}

static bool holds(const char *folder, const char *name, GFileTest test)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return g_file_test(path, test);
}

static bool is_crash_folder(const char *path, char **names)
{
	g_autofree char *whole = g_canonicalize_filename(path, NULL);
	g_autofree char *parent = g_path_get_dirname(whole);
	enum crash_file_kind kind;
	bool nests = false;

	for (; *names; names++) {
		if (crash_file_kind_by_name(*names, &kind))
			return true;
		nests = nests || holds(path, *names, G_FILE_TEST_IS_DIR);
	}
	return !nests && g_str_has_suffix(parent, "/crashes");
}

static void add_crash_folder(struct crash_finder *finder, const char *path, char **names)
{
	struct crash *crash = crash_new(path);

	for (; *names; names++) {
		g_autofree char *file = g_build_filename(path, *names, NULL);
		enum crash_file_kind kind;

		// syz-manager's other files are statistics; these are what a person may have added.
		if (crash_file_kind_by_name(*names, &kind))
			crash_add_file(crash, kind, file);
		else if (crash_file_has_extension(*names) && !crash_file_is_companion(*names) &&
			 g_file_test(file, G_FILE_TEST_IS_REGULAR))
			crash_add_file(crash, crash_file_kind(file), file);
	}
	g_ptr_array_add(finder->crashes, crash);
}

static void add_folder(struct crash_finder *finder, const char *path, unsigned depth)
{
	g_autofree char *inner = g_build_filename(path, "crashes", NULL);
	g_autoptr(GPtrArray) loose = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) names = NULL;

	// What an earlier triage wrote is no new crash.
	if (!first_visit(finder, path) ||
	    (depth && holds(path, "summary.json", G_FILE_TEST_IS_REGULAR) &&
	     holds(path, RESULTS_FOLDER, G_FILE_TEST_IS_DIR)))
		return;

	g_autoptr(sr_error) err =
		depth <= CRASH_MAX_DEPTH
			? folder_list(path, &names)
			: sr_error_new(SR_ERR_INPUT, "it lies more than %d folders deep",
				       CRASH_MAX_DEPTH);

	if (err) {
		struct crash *crash = crash_new(path);

		crash->error = g_strdup(err->message);
		g_ptr_array_add(finder->crashes, crash);
		return;
	}
	if (g_file_test(inner, G_FILE_TEST_IS_DIR))
		return add_folder(finder, inner, depth + 1);
	if (is_crash_folder(path, names))
		return add_crash_folder(finder, path, names);
	for (char **name = names; *name; name++) {
		g_autofree char *child = g_build_filename(path, *name, NULL);

		if (g_file_test(child, G_FILE_TEST_IS_DIR))
			add_folder(finder, child, depth + 1);
		else if (g_file_test(child, G_FILE_TEST_IS_REGULAR) &&
			 !crash_file_is_companion(*name))
			g_ptr_array_add(loose, g_steal_pointer(&child));
	}

	g_autofree char *own_name = depth ? g_path_get_basename(path) : NULL;

	add_loose_files(finder, loose, own_name);
}

struct sr_error *crashes_find(char *const *paths, const char *skip, GPtrArray **ret)
{
	g_autoptr(GPtrArray) crashes = g_ptr_array_new_with_free_func((GDestroyNotify)crash_free);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) loose = g_ptr_array_new();
	struct crash_finder finder = { crashes, seen };

	if (skip)
		first_visit(&finder, skip);
	for (; *paths; paths++) {
		struct stat st;

		if (stat(*paths, &st))
			return sr_error_new(SR_ERR_INPUT, "%s: %s", *paths, g_strerror(errno));
		if (S_ISDIR(st.st_mode))
			add_folder(&finder, *paths, 0);
		else if (S_ISREG(st.st_mode))
			g_ptr_array_add(loose, *paths);
		else
			return sr_error_new(SR_ERR_INPUT, "%s is neither a file nor a folder",
					    *paths);
	}
	add_loose_files(&finder, loose, NULL);
	g_ptr_array_sort(crashes, compare_ease);
	*ret = g_steal_pointer(&crashes);
	return NULL;
}

static void digest_file(GChecksum *sum, const char *path)
{
	struct stat st;
	FILE *file = !stat(path, &st) && S_ISREG(st.st_mode) ? fopen(path, "re") : NULL;

	g_checksum_update(sum, (const guchar *)path, strlen(path) + 1);
	if (!file)
		return;

	g_autofree guchar *start = g_malloc(DIGEST_BYTES);

	g_checksum_update(sum, (const guchar *)&st.st_size, sizeof(st.st_size));
	g_checksum_update(sum, start, fread(start, 1, DIGEST_BYTES, file));
	fclose(file);
}

char *crash_digest(const struct crash *crash, bool title_only)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	bool has_title = false;

	array_each(const struct crash_file, file, crash->files)
		has_title |= file->kind == CRASH_FILE_TITLE;
	array_each(const struct crash_file, file, crash->files)
		if (!title_only || !has_title || file->kind == CRASH_FILE_TITLE)
			digest_file(sum, file->path);
	return g_strndup(g_checksum_get_string(sum), 16);
}

unsigned crash_shard(const struct crash *crash, unsigned shards)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, crash->name, -1);

	hash[8] = '\0';
	return g_ascii_strtoull(hash, NULL, 16) % shards;
}
