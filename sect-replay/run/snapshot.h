// SPDX-License-Identifier: GPL-2.0-or-later
// The snapshot: a guest that has booted and loaded the scheduler, cached beside its kernel.
//
// Its memory is a file that each restored guest maps privately, so starting one costs the same
// however much memory it has. Booting repeats to the instruction, so a snapshot that is made
// again is the same snapshot.
#pragma once

#include "kbuild/kernel.h"

struct snapshot_spec {
	const struct kernel *kernel;
	const char *cmdline; // added to ours; or NULL
	unsigned memory_mib; // 0 for the default
	bool native_clock; // guest time is not slowed to make up for points
	bool two_cpus;
};

typedef struct snapshot {
	char *dir;
	char *ram, *devices; // for struct vm_opts
	unsigned memory_mib;
} snapshot;

/** Boots the kernel if there is no such snapshot yet. One that does not boot is inconclusive. */
struct sr_error *snapshot_get(const struct snapshot_spec *spec, struct snapshot **ret);
void snapshot_free(struct snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot, snapshot_free)

/** Take a snapshot that does not restore out of the cache. */
void snapshot_discard(const struct snapshot *snapshot);
