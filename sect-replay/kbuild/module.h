// SPDX-License-Identifier: GPL-2.0-or-later
// Building modules. A kernel with modules is a cache entry of its own, which shares the files and
// the snapshots of the kernel without them, its base. Modules are built against a copy of the
// base's headers and build scripts, so an edit to one never touches a build tree.
// All of this needs the cache's lock.
#pragma once

#include "kbuild/kernel.h"
#include "kbuild/tree.h"

/** Whether @base has that copy. */
bool module_has_headers(const struct kernel *base);
/** Make it from @tree, which is configured as @base was. */
struct sr_error *module_keep_headers(const struct kernel *base, struct tree *tree);
/** Build @spec's modules against @base, and cache the two together as @id, with @facts. */
struct sr_error *module_build(const struct kernel *base, const struct kernel_spec *spec,
			      const struct toolchain *tools, const char *id, json_t *facts);
