// SPDX-License-Identifier: GPL-2.0-or-later
// The runner whose slots are QEMU guests.
#pragma once

#include "abi/shm.h"
#include "kbuild/kernel.h"
#include "run/runner.h"
#include "run/snapshot.h"

/** Takes its own reference to @kernel. With @kvm, runs that are not clean use KVM. */
struct runner *guests_create(struct kernel *kernel, unsigned slots, bool kvm);

/** The snapshot that @job starts from. */
struct sr_error *guests_snapshot(const struct kernel *kernel, const struct run_job *job,
				 struct snapshot **ret);
/** Put @job into @shm, for a guest that is about to start from the snapshot @from. */
struct sr_error *guests_write_first_job(const struct kernel *kernel, const struct snapshot *from,
					const struct run_job *job, struct sect_shm *shm);
