// SPDX-License-Identifier: GPL-2.0-or-later
// The host files that a user lays over the guest's root, as a program's guest files.
//
// Everything is read into memory, and nothing is unpacked on the host. Each folder precedes its
// contents, a later file replaces an earlier one, and the same inputs give the same list.
#pragma once

#include "run/program.h"

#define OVERLAY_MAX_FILES 200000
#define OVERLAY_MAX_DISKS 8

typedef struct overlay overlay;
/** Adds to the files of @program, which must outlive the handle. */
struct overlay *overlay_new(struct program *program);
void overlay_free(struct overlay *overlay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(overlay, overlay_free)

/** A folder, or a tar or cpio archive. Devices, /dev, /proc, /sys and /init are left out. */
struct sr_error *overlay_add_rootfs(struct overlay *overlay, const char *path);
/** "HOST:GUEST", or "HOST" for the same absolute path. A GUEST that ends in "/" is a folder. */
struct sr_error *overlay_add_file(struct overlay *overlay, const char *spec);
/** A raw image, which may be compressed. It becomes /sect/diskN, from 0. */
struct sr_error *overlay_add_disk(struct overlay *overlay, const char *path);

/** What the guest will find at @path, following links, or NULL. */
const struct guest_file *overlay_find(const struct overlay *overlay, const char *path);
