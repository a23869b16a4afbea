// SPDX-License-Identifier: GPL-2.0-or-later
// What overlay.c, overlay_archive.c and overlay_host.c share.
#pragma once

#include "run/overlay.h"

struct overlay {
	struct program *program;
	GHashTable *by_path; // struct guest_file, borrowed; no key passes through a link
	size_t bytes;
	unsigned disks;
};

struct overlay_entry {
	enum guest_file_type type;
	uint32_t mode;
	GBytes *data; // or NULL
	const char *origin;
};

/** Whether @path belongs to the guest itself, as /proc does. */
bool overlay_is_reserved(const char *path);
/** The path at which an entry called @name lands once links are followed, or NULL. */
char *overlay_destination(const struct overlay *overlay, const char *name);
/** Add an entry at exactly @path. */
struct sr_error *overlay_append(struct overlay *overlay, const char *path,
				const struct overlay_entry *entry);
/** Fail unless @bytes more would fit. */
struct sr_error *overlay_reserve(const struct overlay *overlay, uint64_t bytes);
/** Add or replace what is at @name, with the folders above it. */
struct sr_error *overlay_put(struct overlay *overlay, const char *name,
			     const struct overlay_entry *entry);
struct sr_error *overlay_put_link(struct overlay *overlay, const char *guest, const char *target,
				  const char *origin);

/** Add the members of the tar or cpio archive at @path. */
struct sr_error *overlay_put_archive(struct overlay *overlay, const char *path);
/** The contents of the image at @path, unpacked. */
struct sr_error *overlay_read_disk(const struct overlay *overlay, const char *path, GBytes **ret);
