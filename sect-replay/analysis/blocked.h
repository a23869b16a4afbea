// SPDX-License-Identifier: GPL-2.0-or-later
// Who was asleep for good when a run ended, and whether they wait for one another.
#pragma once

#include "analysis/lockset.h"

struct blocked {
	const struct sect_event *at; // the SECT_LOCK that was never granted, or else the SECT_BLOCK
	const struct sect_event *holder; // the SECT_ACQUIRED of one who holds that lock, or NULL
};

/** A new GArray of struct blocked, in the order in which the threads went to sleep. */
GArray *blocked_find(const struct run *run, const struct locksets *locks);

/**
 * A new GArray of those of @blocked that form a cycle: each one's holder is in the next one's
 * thread, and the last one's in the first's. Empty if there is none.
 */
GArray *blocked_cycle(const struct run *run, const struct locksets *locks, const GArray *blocked);
