// SPDX-License-Identifier: GPL-2.0-or-later
// A schedule as a patch: a delay for each preemption, so that an ordinary kernel shows the race.
#pragma once

#include "verify/verify.h"

/**
 * The unified diff, against the session's kernel, for the failure that @control saw in @session.
 * Threads are held for multiples of @step_ms. SR_ERR_INCONCLUSIVE if a preemption's window holds
 * no start of a statement.
 */
struct sr_error *delay_patch_make(struct session *session, const struct verify_control *control,
				  unsigned step_ms, char **ret);
