// SPDX-License-Identifier: GPL-2.0-or-later
// The snapshot of a guest that has booted and loaded the scheduler. Booting repeats to the
// instruction, so a snapshot that is made again is the same snapshot.
#pragma once

#include "kbuild/kernel.h"
#include "run/snapshot.h"

struct boot_spec {
	const struct kernel *kernel;
	const char *cmdline; // added to ours; or NULL
	unsigned memory_mib; // 0 for the default
	bool native_clock; // guest time is not slowed to make up for points
	bool two_cpus;
};

/** Boots the kernel if there is no such snapshot yet. One that does not boot is inconclusive. */
struct sr_error *boot_get_snapshot(const struct boot_spec *spec, struct snapshot **ret);
