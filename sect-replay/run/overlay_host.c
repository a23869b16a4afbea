// SPDX-License-Identifier: GPL-2.0-or-later
// --rootfs, --file and --disk: from the host's files to entries of the overlay.
#include <errno.h>
#include <sys/stat.h>

#include "run/inputs.h"
#include "run/overlay_private.h"
#include "util/file.h"

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static struct sr_error *put_host(struct overlay *overlay, const char *host, const char *guest,
				 const struct stat *st);

static struct sr_error *unreadable(const char *path)
{
	return sr_error_new(SR_ERR_INPUT, "cannot read %s: %s", path, g_strerror(errno));
}

static struct sr_error *put_children(struct overlay *overlay, const char *host, const char *guest)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	GError *gerr = NULL;
	g_autoptr(GDir) dir = g_dir_open(host, 0, &gerr);

	if (!dir)
		return sr_error_from_glib(SR_ERR_INPUT, gerr);
	for (const char *name; (name = g_dir_read_name(dir));)
		g_ptr_array_add(names, g_strdup(name));
	g_ptr_array_sort(names, compare_names);
	ptr_array_each(char, name, names) {
		g_autofree char *from = g_build_filename(host, name, NULL);
		g_autofree char *to = g_build_filename(guest, name, NULL);
		struct stat st;

		if (overlay_is_reserved(to))
			continue;
		if (lstat(from, &st))
			return unreadable(from);
		SR_TRY(put_host(overlay, from, to, &st));
	}
	return NULL;
}

// Links inside a folder stay links, so the guest sees no host file outside it.
static struct sr_error *put_host(struct overlay *overlay, const char *host, const char *guest,
				 const struct stat *st)
{
	g_autoptr(GBytes) data = NULL;

	if (S_ISDIR(st->st_mode)) {
		SR_TRY(overlay_put(overlay, guest,
				   &(struct overlay_entry){ GUEST_DIRECTORY, st->st_mode }));
		return put_children(overlay, host, guest);
	}
	if (S_ISLNK(st->st_mode)) {
		g_autofree char *target = g_file_read_link(host, NULL);

		return target ? overlay_put_link(overlay, guest, target, host) : unreadable(host);
	}
	if (!S_ISREG(st->st_mode))
		return NULL;
	SR_TRY(overlay_reserve(overlay, st->st_size));
	SR_TRY(file_read(host, PROGRAM_MAX_BYTES, &data));
	return overlay_put(overlay, guest,
			   &(struct overlay_entry){ GUEST_FILE, st->st_mode, data, host });
}

struct sr_error *overlay_add_rootfs(struct overlay *overlay, const char *path)
{
	struct stat st;

	if (stat(path, &st))
		return unreadable(path);
	return sr_error_wrap(S_ISDIR(st.st_mode) ? put_children(overlay, path, "/")
						 : overlay_put_archive(overlay, path),
			     "--rootfs %s", path);
}

static struct sr_error *add_file(struct overlay *overlay, const char *host, const char *guest)
{
	g_autofree char *base = g_path_get_basename(host);
	struct stat st;

	if (stat(host, &st))
		return unreadable(host);
	if (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode))
		return sr_error_new(SR_ERR_INPUT, "%s is neither a file nor a folder", host);

	bool into = g_str_has_suffix(guest, "/") && !S_ISDIR(st.st_mode);
	g_autofree char *name = g_strconcat(guest, into ? base : "", NULL);
	g_autofree char *path = overlay_destination(overlay, name);

	if (path && (overlay_is_reserved(path) || (streq(path, "/") && !S_ISDIR(st.st_mode))))
		return sr_error_new(SR_ERR_INPUT, "%s belongs to the guest itself", path);
	return put_host(overlay, host, path ?: name, &st);
}

struct sr_error *overlay_add_file(struct overlay *overlay, const char *spec)
{
	const char *colon = g_strrstr(spec, ":/");
	g_autofree char *host = colon ? g_strndup(spec, colon - spec) : g_strdup(spec);
	g_autofree char *guest = colon ? g_strdup(colon + 1) : g_canonicalize_filename(spec, NULL);

	if (!colon && strchr(spec, ':') && !g_file_test(spec, G_FILE_TEST_EXISTS))
		return sr_error_new(SR_ERR_INPUT, "--file %s: the guest's path must start with /",
				    spec);
	return sr_error_wrap(add_file(overlay, host, guest), "--file %s", spec);
}

static struct sr_error *add_disk(struct overlay *overlay, const char *path)
{
	g_autofree char *guest = g_strdup_printf("/sect/disk%u", overlay->disks++);
	g_autoptr(GBytes) data = NULL;

	if (overlay->disks > OVERLAY_MAX_DISKS)
		return sr_error_new(SR_ERR_INPUT, "the guest takes at most %d disks",
				    OVERLAY_MAX_DISKS);
	SR_TRY(overlay_read_disk(overlay, path, &data));
	if (g_bytes_get_size(data) >= 4 && memcmp(g_bytes_get_data(data, NULL), "QFI\xfb", 4) == 0)
		return sr_error_new(SR_ERR_INPUT, "the image is qcow2, and must be raw\n"
						  "hint: qemu-img convert -O raw");
	return overlay_append(overlay, guest,
			      &(struct overlay_entry){ GUEST_DISK, 0600, data, path });
}

struct sr_error *overlay_add_disk(struct overlay *overlay, const char *path)
{
	struct stat st;

	if (stat(path, &st))
		return unreadable(path);
	return sr_error_wrap(add_disk(overlay, path), "--disk %s", path);
}
