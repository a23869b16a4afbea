// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/cache.h"

#include <sys/statvfs.h>

#define GIB (1 << 30)

struct sr_error *cache_make_dirs(void)
{
	static const char *const names[] = { CACHE_KERNELS, CACHE_STORE, CACHE_SOURCES, CACHE_MEMO,
					     CACHE_WORK };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *dir = file_cache_path(names[i]);

		SR_TRY(file_make_dir(dir));
	}
	return NULL;
}

struct sr_error *cache_lock(struct file_lock **ret)
{
	g_autofree char *path = file_cache_path("lock");
	g_autofree char *work = file_cache_path(CACHE_WORK);
	g_autoptr(file_lock) lock = NULL;

	SR_TRY(cache_make_dirs());
	SR_TRY(file_lock_acquire(path, "the kernel cache", &lock));
	SR_TRY(file_remove_tree(work));
	SR_TRY(cache_make_dirs());
	*ret = g_steal_pointer(&lock);
	return NULL;
}

struct sr_error *cache_temp_dir(struct temp_dir **ret)
{
	g_autofree char *work = file_cache_path(CACHE_WORK);

	return temp_dir_create(work, ret);
}

char *cache_memo_path(const char *key)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
	g_autofree char *name = g_build_filename(CACHE_MEMO, hash, NULL);

	return file_cache_path(name);
}

static char *with_checksum(const char *answer)
{
	g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA1, answer, -1);

	return g_strconcat(sum, " ", answer, NULL);
}

char *cache_recall(const char *key)
{
	g_autofree char *path = cache_memo_path(key), *text = NULL;
	const char *gap = g_file_get_contents(path, &text, NULL, NULL) ? strchr(text, ' ') : NULL;
	g_autofree char *expected = gap ? with_checksum(gap + 1) : NULL;

	return gap && streq(text, expected) ? g_strdup(gap + 1) : NULL;
}

void cache_remember(const char *key, const char *answer)
{
	g_autofree char *path = cache_memo_path(key), *text = with_checksum(answer);

	sr_error_free(cache_make_dirs() ?: file_write(path, text, strlen(text)));
}

struct sr_error *cache_require_space(const char *dir, unsigned gib)
{
	struct statvfs fs;

	if (statvfs(dir, &fs) || !fs.f_blocks)
		return NULL;

	double free_gib = (double)fs.f_bavail * (double)fs.f_frsize / GIB;

	if (free_gib >= gib)
		return NULL;
	return sr_error_new(SR_ERR_SYSTEM,
			    "the disk is too full: %s has %.1f GiB free, and this needs %u\n%s",
			    dir, free_gib, gib, CACHE_SPACE_HINT);
}

GPtrArray *cache_list_folder(const char *dir)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);

	for (const char *name; listing && (name = g_dir_read_name(listing));)
		g_ptr_array_add(paths, g_build_filename(dir, name, NULL));
	return paths;
}
