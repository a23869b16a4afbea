// SPDX-License-Identifier: GPL-2.0-or-later
// Reads the overlay's archives and compressed disk images, through libarchive.
#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>

#include "run/overlay_private.h"
#include "util/interrupt.h"

typedef struct archive archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(archive, archive_read_free)

static struct sr_error *archive_failed(struct archive *reader)
{
	return sr_error_new(SR_ERR_INPUT, "cannot unpack it: %s",
			    archive_error_string(reader) ?: "it is damaged");
}

static struct sr_error *archive_start(struct archive *reader, const char *path)
{
	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	return archive_read_open_filename(reader, path, 1 << 16) ? archive_failed(reader) : NULL;
}

static struct sr_error *archive_contents(const struct overlay *overlay, struct archive *reader,
					 GBytes **ret)
{
	g_autoptr(GByteArray) data = g_byte_array_new();
	guint8 block[1 << 16];

	for (la_ssize_t n; (n = archive_read_data(reader, block, sizeof(block)));) {
		if (n < 0)
			return archive_failed(reader);
		SR_TRY(interrupt_check());
		SR_TRY(overlay_reserve(overlay, data->len + n));
		g_byte_array_append(data, block, n);
	}
	*ret = g_bytes_new(data->data, data->len);
	return NULL;
}

// A hard link becomes a symbolic one. In cpio archives the contents come with the last link.
static struct sr_error *put_hard_link(struct overlay *overlay, const char *name, const char *other,
				      const struct overlay_entry *entry)
{
	const struct guest_file *file = overlay_find(overlay, other);

	if (g_bytes_get_size(entry->data)) {
		SR_TRY(overlay_put(overlay, other, entry));
		return overlay_put_link(overlay, name, file ? file->path : other, entry->origin);
	}
	return file ? overlay_put_link(overlay, name, file->path, entry->origin) : NULL;
}

static struct sr_error *put_member(struct overlay *overlay, struct archive *reader,
				   struct archive_entry *member, const char *origin)
{
	const char *name = archive_entry_pathname(member);
	const char *other = archive_entry_hardlink(member);
	mode_t mode = archive_entry_mode(member);
	g_autoptr(GBytes) data = NULL;

	if (!name)
		return sr_error_new(SR_ERR_INPUT, "a member of the archive has no readable name");
	if (S_ISDIR(mode))
		return overlay_put(overlay, name, &(struct overlay_entry){ GUEST_DIRECTORY, mode });
	if (S_ISLNK(mode) && archive_entry_symlink(member))
		return overlay_put_link(overlay, name, archive_entry_symlink(member), origin);
	if (!S_ISREG(mode) && !other)
		return NULL;
	SR_TRY(archive_contents(overlay, reader, &data));

	const struct overlay_entry entry = { GUEST_FILE, mode, data, origin };

	return other ? put_hard_link(overlay, name, other, &entry)
		     : overlay_put(overlay, name, &entry);
}

struct sr_error *overlay_put_archive(struct overlay *overlay, const char *path)
{
	g_autoptr(archive) reader = archive_read_new();
	struct archive_entry *member;

	archive_read_support_format_cpio(reader);
	archive_read_support_format_tar(reader);

	g_autoptr(sr_error) err = archive_start(reader, path);

	if (err)
		return sr_error_new(
			SR_ERR_INPUT,
			"%s\nhint: give a folder, or a tar or cpio archive; mount a disk "
			"image to get a folder",
			err->message);
	for (int status; (status = archive_read_next_header(reader, &member)) != ARCHIVE_EOF;) {
		if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
			return archive_failed(reader);
		SR_TRY(put_member(overlay, reader, member, path));
	}
	return NULL;
}

struct sr_error *overlay_read_disk(const struct overlay *overlay, const char *path, GBytes **ret)
{
	g_autoptr(archive) reader = archive_read_new();
	struct archive_entry *member;

	archive_read_support_format_empty(reader);
	archive_read_support_format_raw(reader);
	SR_TRY(archive_start(reader, path));

	int status = archive_read_next_header(reader, &member);

	if (status == ARCHIVE_EOF)
		return sr_error_new(SR_ERR_INPUT, "the image is empty");
	return status ? archive_failed(reader) : archive_contents(overlay, reader, ret);
}
