// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kbuild/seal.h"
#include "util/file.h"

#define KEPT_SNAPSHOTS 8 // in one folder

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	g_free(snapshot->dir);
	g_free(snapshot->ram);
	g_free(snapshot->devices);
	g_free(snapshot);
}

void snapshot_discard(const struct snapshot *snapshot)
{
	sr_error_free(file_remove_tree(snapshot->dir));
}

static struct snapshot *snapshot_at(const char *dir, unsigned memory_mib)
{
	struct snapshot *new = g_new0(struct snapshot, 1);

	new->dir = g_strdup(dir);
	new->ram = g_build_filename(dir, "ram", NULL);
	new->devices = g_build_filename(dir, "devices", NULL);
	new->memory_mib = memory_mib;
	return new;
}

static bool is_whole(const struct snapshot *snapshot)
{
	struct stat ram, devices;

	return !stat(snapshot->ram, &ram) && ram.st_size == (off_t)snapshot->memory_mib << 20 &&
	       !stat(snapshot->devices, &devices) && devices.st_size && seal_is_untouched(&ram) &&
	       seal_is_untouched(&devices);
}

static int by_last_use(const void *a, const void *b)
{
	struct stat first = { 0 }, second = { 0 };

	stat(*(char *const *)a, &first);
	stat(*(char *const *)b, &second);
	return (first.st_mtime < second.st_mtime) - (first.st_mtime > second.st_mtime);
}

// Under the lock, so any temporary folder here is one that a killed command left.
static void evict(const char *parent)
{
	g_autoptr(GDir) dir = g_dir_open(parent, 0, NULL);
	g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		g_autofree char *path = g_build_filename(parent, name, NULL);

		if (g_str_has_prefix(name, "sect-tmp-"))
			sr_error_free(file_remove_tree(path));
		else if (!streq(name, "lock"))
			g_ptr_array_add(kept, g_steal_pointer(&path));
	}
	g_ptr_array_sort(kept, by_last_use);
	for (unsigned i = KEPT_SNAPSHOTS - 1; i < kept->len; i++)
		sr_error_free(file_remove_tree(kept->pdata[i]));
}

static struct sr_error *create(const struct snapshot_recipe *recipe, const struct snapshot *wanted)
{
	g_autofree char *parent = g_path_get_dirname(wanted->dir);
	g_autofree char *lock_path = g_build_filename(parent, "lock", NULL);
	g_autoptr(file_lock) lock = NULL;
	g_autoptr(temp_dir) temp = NULL;

	SR_TRY(file_make_dir(parent));
	SR_TRY(file_lock_acquire(lock_path, recipe->what, &lock));
	if (is_whole(wanted))
		return NULL;
	snapshot_discard(wanted);
	evict(parent);
	SR_TRY(temp_dir_create(parent, &temp));

	g_autoptr(snapshot) draft = snapshot_at(temp->path, wanted->memory_mib);

	SR_TRY(recipe->make(recipe->context, draft));
	SR_TRY(seal_file(draft->ram));
	SR_TRY(seal_file(draft->devices));
	if (rename(temp->path, wanted->dir))
		return sr_error_errno("cannot create %s", wanted->dir);
	return NULL;
}

struct sr_error *snapshot_get(const struct snapshot_recipe *recipe, struct snapshot **ret)
{
	g_autofree char *dir = g_strdup_printf("%s/snapshots/%.16s", recipe->home, recipe->digest);
	g_autoptr(snapshot) found = snapshot_at(dir, recipe->memory_mib);

	if (!is_whole(found))
		SR_TRY(create(recipe, found));
	utimensat(AT_FDCWD, dir, NULL, 0);
	*ret = g_steal_pointer(&found);
	return NULL;
}
