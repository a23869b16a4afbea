// SPDX-License-Identifier: GPL-2.0-or-later
// The cache as a whole: what it holds, making room, and handing a kernel to a colleague.
#pragma once

#include "kbuild/kernel.h"

struct listed_kernel {
	char *id;
	struct kernel *kernel; // NULL if it is damaged
	char *damage;
	time_t last_used;
	uint64_t bytes; // without the source, which kernels share
};

/** Every struct listed_kernel, the most recently used first. */
GPtrArray *kernel_list(void);

struct prune_opts {
	const char *const *ids; // remove only these; NULL or empty to go by the rest
	unsigned days; // remove what was last used at least so long ago, or cannot be used
	bool all; // every kernel, and the build trees and unpacked sources too
};

/** @removed gets the ids of the kernels removed. One that a command is using stays. */
struct sr_error *kernel_prune(const struct prune_opts *opts, GPtrArray *removed);
/** Remove one kernel, unless a command is using it. */
struct sr_error *kernel_remove(const char *id);

/** Write @kernel to @path, as a tar archive compressed with zstd. */
struct sr_error *kernel_export(const struct kernel *kernel, const char *path);
/** Add the kernel in the archive at @path to the cache. Nothing in it is run. */
struct sr_error *kernel_import(const char *path, struct kernel **ret);
