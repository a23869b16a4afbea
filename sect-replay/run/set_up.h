// SPDX-License-Identifier: GPL-2.0-or-later
// The snapshot of a guest in which a program has finished its set-up.
#pragma once

#include "kbuild/kernel.h"
#include "run/run.h"
#include "run/snapshot.h"

/**
 * The snapshot for @job, which has SECT_SCOPE_SAVED_SET_UP, derived from @booted. It is an
 * SR_ERR_INCONCLUSIVE if the set-up does not come to its end.
 */
struct sr_error *set_up_get_snapshot(const struct kernel *kernel, const struct snapshot *booted,
				     const struct run_job *job, struct snapshot **ret);
