// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/manage.h"

#include <unistd.h>

#include "kbuild/cache.h"
#include "kbuild/entry.h"
#include "util/term.h"

#define SECONDS_A_DAY 86400

static void listed_free(void *data)
{
	struct listed_kernel *listed = data;

	g_free(listed->id);
	g_free(listed->damage);
	kernel_unref(listed->kernel);
	g_free(listed);
}

static uint64_t own_bytes(const char *dir)
{
	g_autoptr(GPtrArray) children = cache_list_folder(dir);
	uint64_t bytes = 0;

	ptr_array_each(char, path, children) {
		struct stat st;

		if (lstat(path, &st) || g_str_has_suffix(path, "/source"))
			continue;
		bytes += S_ISDIR(st.st_mode) ? own_bytes(path) : (uint64_t)st.st_blocks * 512;
	}
	return bytes;
}

static int most_recent_first(const void *a, const void *b)
{
	const struct listed_kernel *x = *(void *const *)a, *y = *(void *const *)b;

	if (x->last_used == y->last_used)
		return strcmp(x->id, y->id);
	return x->last_used > y->last_used ? -1 : 1;
}

GPtrArray *kernel_list(void)
{
	g_autofree char *home = file_cache_path(CACHE_KERNELS);
	g_autoptr(GPtrArray) dirs = cache_list_folder(home);
	GPtrArray *all = g_ptr_array_new_with_free_func(listed_free);

	ptr_array_each(char, dir, dirs) {
		struct listed_kernel *listed = g_new0(struct listed_kernel, 1);
		g_autoptr(sr_error) err = entry_load(dir, &listed->kernel);
		struct stat st = { 0 };

		stat(dir, &st);
		listed->id = g_path_get_basename(dir);
		listed->damage = err ? g_strdup(err->message) : NULL;
		listed->last_used = st.st_mtime;
		listed->bytes = own_bytes(dir);
		g_ptr_array_add(all, listed);
	}
	g_ptr_array_sort(all, most_recent_first);
	return all;
}

static struct sr_error *choose(const struct prune_opts *opts, GPtrArray *ids)
{
	for (const char *const *prefix = opts->ids; prefix && *prefix; prefix++) {
		char *id = NULL;

		SR_TRY(kernel_expand_id(*prefix, &id));
		g_ptr_array_add(ids, id);
	}
	if (ids->len)
		return NULL;

	g_autoptr(GPtrArray) all = kernel_list();

	ptr_array_each(struct listed_kernel, listed, all)
		if (opts->all || !listed->kernel || !kernel_is_current(listed->kernel) ||
		    time(NULL) - listed->last_used >= (time_t)opts->days * SECONDS_A_DAY)
			g_ptr_array_add(ids, g_strdup(listed->id));
	return NULL;
}

static void sweep_store(void)
{
	g_autofree char *store = file_cache_path(CACHE_STORE);
	g_autoptr(GPtrArray) files = cache_list_folder(store);

	ptr_array_each(char, path, files) {
		struct stat st;

		if (lstat(path, &st) == 0 && st.st_nlink == 1)
			unlink(path);
	}
}

// Each update of the distribution's package leaves another unpacked tarball.
static struct sr_error *sweep_sources(void)
{
	g_autofree char *home = file_cache_path(CACHE_SOURCES);
	g_autoptr(GPtrArray) sources = cache_list_folder(home);
	g_autoptr(GPtrArray) kernels = kernel_list();

	ptr_array_each(char, dir, sources) {
		bool used = false;

		ptr_array_each(struct listed_kernel, listed, kernels)
			used |= listed->kernel &&
				g_str_has_suffix(dir, listed->kernel->spec->source_digest);
		if (!used)
			SR_TRY(file_remove_tree(dir));
	}
	return NULL;
}

static struct sr_error *remove_build_state(void)
{
	g_autofree char *sources = file_cache_path(CACHE_SOURCES), *trees = NULL;
	g_autofree char *memo = file_cache_path(CACHE_MEMO);
	g_autofree char *objects = file_cache_path(CACHE_OBJECTS);

	SR_TRY(tree_home(&trees));
	SR_TRY(file_remove_tree(trees));
	SR_TRY(file_remove_tree(sources));
	SR_TRY(file_remove_tree(objects));
	return file_remove_tree(memo);
}

struct sr_error *kernel_prune(const struct prune_opts *opts, GPtrArray *removed)
{
	g_autoptr(GPtrArray) ids = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(file_lock) lock = NULL;

	SR_TRY(cache_lock(&lock));
	SR_TRY(choose(opts, ids));
	ptr_array_each(char, id, ids) {
		g_autofree char *dir = entry_path(id);
		bool gone;

		SR_TRY(entry_remove(dir, &gone));
		if (gone)
			g_ptr_array_add(removed, g_strdup(id));
		else
			term_note("kernel %s stays: a command is using it", id);
	}
	sweep_store();
	return opts->all ? remove_build_state() : sweep_sources();
}

struct sr_error *kernel_remove(const char *id)
{
	g_autofree char *dir = entry_path(id);
	g_autoptr(file_lock) lock = NULL;
	bool gone;

	SR_TRY(cache_lock(&lock));
	return entry_remove(dir, &gone);
}
