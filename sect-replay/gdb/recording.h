// SPDX-License-Identifier: GPL-2.0-or-later
// A canonical run, performed once more under QEMU's own recorder.
//
// Whenever a debugger stops a guest, QEMU takes it for idle and moves its clock on to the next
// timer. Only a QEMU that plays a recording does not, so that is what a debugger has to drive.
#pragma once

#include "run/session.h"

struct replayer;

/** Read-only once made, so threads can share it. */
typedef struct recording {
	const struct kernel *kernel;
	const struct run *run;
	struct run_job job;
	struct snapshot *snapshot;
	int log_fd; // QEMU's
	uint64_t end_icount; // where the run's status is complete
} recording;

/**
 * Record the run of @rules. It is an error if that is not @run, to the hash. The arguments must
 * outlive the result.
 */
struct sr_error *recording_create(const struct session *session, const struct run *run,
				  const GArray *rules, struct recording **ret);
void recording_destroy(struct recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recording, recording_destroy)

/** Fail unless @r, which is at the end, has performed the canonical run. */
struct sr_error *recording_check(const struct recording *recording, const struct replayer *r);
