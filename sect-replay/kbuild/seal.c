// SPDX-License-Identifier: GPL-2.0-or-later
#include "kbuild/seal.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "kbuild/manifest.h"

// Sealed files get this mtime. While they have it and their size, nothing has written to them,
// and opening a kernel need not read hundreds of megabytes.
#define SEALED_TIME 1000000000
#define SOURCE "source"

static const char *const parts[] = { "image", "vmlinux", "config", SOURCE };

/** The files of one part: the source has thousands, and its seal holds their sums. */
typedef struct part {
	GPtrArray *paths;
	json_int_t size;
	bool touched;
} part;

static void part_clear(struct part *part)
{
	g_clear_pointer(&part->paths, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(part, part_clear)

void seal_set_time(const char *path)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = SEALED_TIME } };

	utimensat(AT_FDCWD, path, times, 0);
}

bool seal_is_untouched(const struct stat *st)
{
	return st->st_mtime == SEALED_TIME;
}

static struct sr_error *examine(const char *dir, const char *name, struct part *ret)
{
	g_autofree char *top = g_build_filename(dir, name, NULL);
	g_autoptr(GPtrArray) inside = streq(name, SOURCE) ? manifest_walk(top) : NULL;

	ret->paths = g_ptr_array_new_with_free_func(g_free);
	if (!inside)
		g_ptr_array_add(ret->paths, g_strdup(top));
	// gdb's Python leaves its own caches among the kernel's scripts.
	for (unsigned i = 0; inside && i < inside->len; i++)
		if (!strstr(inside->pdata[i], "__pycache__/"))
			g_ptr_array_add(ret->paths, g_build_filename(top, inside->pdata[i], NULL));
	ptr_array_each(char, path, ret->paths) {
		struct stat st;

		if (stat(path, &st))
			return sr_error_errno("its '%s'", name);
		ret->size += st.st_size;
		ret->touched |= !seal_is_untouched(&st);
	}
	return NULL;
}

static struct sr_error *checksum(const struct part *part, json_int_t *ret)
{
	*ret = 0;
	ptr_array_each(char, path, part->paths) {
		GError *gerr = NULL;
		g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &gerr);

		if (!file)
			return sr_error_from_glib(SR_ERR_SYSTEM, gerr);
		*ret += (json_int_t)crc32_z(0, (const void *)g_mapped_file_get_contents(file),
					    g_mapped_file_get_length(file));
	}
	return NULL;
}

static void mark_untouched(const struct part *part)
{
	ptr_array_each(char, path, part->paths)
		seal_set_time(path);
}

static struct sr_error *check_part(const char *dir, const char *name, const json_t *seal,
				   bool thorough)
{
	g_auto(part) found = { 0 };
	json_int_t crc = 0;

	SR_TRY(examine(dir, name, &found));
	if (found.size != json_integer_value(json_object_get(seal, "size")))
		return sr_error_new(SR_ERR_SYSTEM, "its '%s' has the wrong size", name);
	if (!found.touched && !thorough)
		return NULL;
	SR_TRY(checksum(&found, &crc));
	if (crc != json_integer_value(json_object_get(seal, "crc32")))
		return sr_error_new(SR_ERR_SYSTEM, "its '%s' has been altered", name);
	mark_untouched(&found);
	return NULL;
}

struct sr_error *seal_check(const char *dir, const json_t *seals, bool thorough)
{
	g_autofree char *makefile = g_build_filename(dir, SOURCE, "Makefile", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		const json_t *seal = json_object_get(seals, parts[i]);

		// Version 0.1.0 did not seal the source.
		if (seal || !streq(parts[i], SOURCE))
			SR_TRY(check_part(dir, parts[i], seal, thorough));
	}
	return access(makefile, R_OK) ? sr_error_errno("its source") : NULL;
}

struct sr_error *seal_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct sr_error *err = fd < 0 || fsync(fd) ? sr_error_errno("cannot write %s", path) : NULL;

	if (fd >= 0)
		close(fd);
	seal_set_time(path);
	return err;
}

struct sr_error *seal_make(const char *dir, json_t *seals)
{
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		g_autofree char *path = g_build_filename(dir, parts[i], NULL);
		g_auto(part) made = { 0 };
		json_int_t crc = 0;

		SR_TRY(seal_file(path));
		SR_TRY(examine(dir, parts[i], &made));
		SR_TRY(checksum(&made, &crc));
		mark_untouched(&made);
		json_object_set_new(seals, parts[i],
				    json_pack("{s:I, s:I}", "size", made.size, "crc32", crc));
	}
	return NULL;
}
