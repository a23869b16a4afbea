// SPDX-License-Identifier: GPL-2.0-or-later
// A kernel as one file. Guest snapshots stay out: they hold only for one machine's QEMU.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "kbuild/cache.h"
#include "kbuild/entry.h"
#include "kbuild/manage.h"
#include "util/proc.h"

#define MEMBERS "kernel.json", "config", "image", "vmlinux", "source"

static struct sr_error *run_tar(const char *const *argv, const char *dir, char **ret)
{
	const struct proc_opts opts = {
		.argv = argv,
		.package = "tar",
		.cwd = dir,
		.clear_env = true,
		.tree = true,
	};

	SR_TRY(proc_require("zstd", "zstd"));
	return proc_output(&opts, ret);
}

struct sr_error *kernel_export(const struct kernel *kernel, const char *path)
{
	g_autofree char *target = g_canonicalize_filename(path, NULL);
	g_autofree char *parent = g_path_get_dirname(target);
	g_autoptr(temp_dir) work = NULL;

	SR_TRY(file_check_writable(path));
	if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return sr_error_new(SR_ERR_INPUT, "cannot write %s: it is not a regular file",
				    path);
	SR_TRY(temp_dir_create(parent, &work));

	g_autofree char *partial = g_build_filename(work->path, "kernel", NULL);

	SR_TRY(run_tar(STRV("tar", "--zstd", "--hard-dereference", "--owner=0", "--group=0",
			    "--numeric-owner", "-cf", partial, MEMBERS),
		       kernel->dir, NULL));
	return rename(partial, target) ? sr_error_errno("cannot write %s", path) : NULL;
}

// A link could lead a later member, or a reader of the source, to a file of the user's.
static struct sr_error *check_members(const char *archive)
{
	g_autofree char *listing = NULL;

	SR_TRY(run_tar(STRV("tar", "--zstd", "-tvf", archive), NULL, &listing));
	for (char *rest = g_strchomp(listing); rest;) {
		const char *line = strsep(&rest, "\n");

		if (*line != '-' && *line != 'd')
			return sr_error_new(SR_ERR_INPUT,
					    "it holds more than files and folders: %s", line);
	}
	return NULL;
}

static struct sr_error *unpack(const char *archive, const char *dir, char **id)
{
	g_autoptr(kernel) theirs = NULL;

	SR_TRY(check_members(archive));
	SR_TRY(file_make_dir(dir));
	SR_TRY(run_tar(STRV("tar", "--zstd", "--no-same-owner", "--no-same-permissions", "-xf",
			    archive, MEMBERS),
		       dir, NULL));
	SR_TRY(entry_mark_imported(dir));
	SR_TRY(entry_load(dir, &theirs));
	*id = kernel_compute_id(theirs->spec, theirs->compiler, theirs->hook);
	if (!streq(*id, theirs->id))
		return sr_error_new(SR_ERR_INPUT, "its recipe does not match its id");
	if (!kernel_is_current(theirs))
		return sr_error_new(SR_ERR_INPUT,
				    "it was built for another version of sect-replay");
	return NULL;
}

struct sr_error *kernel_import(const char *path, struct kernel **ret)
{
	g_autofree char *archive = g_canonicalize_filename(path, NULL), *id = NULL;
	g_autoptr(file_lock) lock = NULL;
	g_autoptr(temp_dir) work = NULL;

	if (access(path, R_OK))
		return sr_error_new(SR_ERR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
	SR_TRY(cache_lock(&lock));
	SR_TRY(cache_temp_dir(&work));

	g_autofree char *dir = g_build_filename(work->path, "kernel", NULL);

	SR_TRY(sr_error_wrap(unpack(archive, dir, &id), "cannot import %s", path));

	// A kernel that is already here is never replaced.
	g_autoptr(sr_error) absent = kernel_open(id, ret);

	if (!absent)
		return NULL;
	SR_TRY(entry_install(dir, id));
	return kernel_open(id, ret);
}
