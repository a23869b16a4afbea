// SPDX-License-Identifier: GPL-2.0-or-later
// Something that performs runs: guests on one kernel, or a simulated machine in the tests.
#pragma once

#include "run/run.h"

/** Each slot is one guest, which holds one job at a time. A spent guest is replaced unasked. */
typedef struct runner {
	unsigned slots;
	/** Start @job, which need not outlive the call, in a slot that is free. */
	struct sr_error *(*submit)(struct runner *runner, unsigned slot, const struct run_job *job);
	/** Wait for the slot's run. A guest that dies or hangs gives a run, not an error. */
	struct sr_error *(*collect)(struct runner *runner, unsigned slot, struct run **ret);
	void (*destroy)(struct runner *runner);

	/** If set, it is called now and then during a long run. An error ends the wait. */
	struct sr_error *(*watch)(void *context);
	void *watch_context;
	int64_t boot_us; // spent so far on booting kernels for their snapshots
} runner;

static inline void runner_destroy(struct runner *runner)
{
	if (runner)
		runner->destroy(runner);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(runner, runner_destroy)

/** Perform one run. No job may be under way. */
static inline struct sr_error *runner_run(struct runner *runner, const struct run_job *job,
					  struct run **ret)
{
	SR_TRY(runner->submit(runner, 0, job));
	return runner->collect(runner, 0, ret);
}
