// SPDX-License-Identifier: GPL-2.0-or-later
// The lock that usually guards the memory of a race, judged by the other accesses to it in the run.
#pragma once

#include "analysis/lockset.h"
#include "analysis/race.h"

struct guard {
	const struct sect_event *acquired; // NULL unless most of them, and two at least, hold it
	unsigned accesses, guarded;
};

/** Only the first @n_events of @run count, and only while the memory is the same object. */
struct guard guard_find(const struct run *run, size_t n_events, const struct locksets *locks,
			const struct race *race);
