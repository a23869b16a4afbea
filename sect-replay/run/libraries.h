// SPDX-License-Identifier: GPL-2.0-or-later
// The loader and the shared libraries of a dynamic binary, found on the host as its loader would.
// ldd is not asked, since it lets a binary run code of its own on the host.
#pragma once

#include "run/overlay.h"

/**
 * Add what the ELF file @bytes needs to @files, unless they have it. @origin is the folder that it
 * came from. @folders, which may be NULL, are searched first. A static binary needs nothing.
 */
struct sr_error *libraries_add(struct overlay *files, GBytes *bytes, const char *origin,
			       const char *const *folders);
