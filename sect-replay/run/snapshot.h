// SPDX-License-Identifier: GPL-2.0-or-later
// The cache of snapshots. A snapshot's memory is a file that each restored guest maps privately,
// so starting one costs the same however much memory it has.
#pragma once

#include "util/base.h"
#include "util/error.h"

typedef struct snapshot {
	char *dir;
	char *ram, *devices; // for struct vm_opts
	unsigned memory_mib;
	bool is_set_up; // its program has started, and waits for a run
} snapshot;

struct snapshot_recipe {
	const char *home; // the folder of the kernel, or of the snapshot, that it derives from
	const char *digest; // of all else that it depends on
	unsigned memory_mib;
	const char *what; // what another command waits for meanwhile
	struct sr_error *(*make)(const void *context, const struct snapshot *draft);
	const void *context;
};

/** The snapshot of @recipe, which is made if it is not cached. */
struct sr_error *snapshot_get(const struct snapshot_recipe *recipe, struct snapshot **ret);
void snapshot_free(struct snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot, snapshot_free)

/** Take a snapshot that does not restore out of the cache. */
void snapshot_discard(const struct snapshot *snapshot);
