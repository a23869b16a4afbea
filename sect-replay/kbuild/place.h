// SPDX-License-Identifier: GPL-2.0-or-later
// Where a kernel's source lies on this machine. A trace has only its name and its digest.
#pragma once

#include "kbuild/spec.h"

/** Note where the source of @spec lies, for when its kernel has left the cache. */
void source_remember(const struct kernel_spec *spec);
/**
 * The absolute path of the source that a trace calls @name: where the source with @digest was last
 * used, or else @name in the current folder. @digest may be NULL, and the path may not exist.
 */
char *source_locate(const char *name, const char *digest);
