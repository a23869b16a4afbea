// SPDX-License-Identifier: GPL-2.0-or-later
// One step of a switch puts many pairs in the other order. Which of them made the difference?
#pragma once

#include "blame/edge.h"

struct suspect {
	struct race race;
	unsigned weight;
};

/** The likeliest of the races of @step, which has been run, given the @suspects so far. */
struct race best_pair(const struct blame *blame, const struct step *step, const GArray *suspects);

/** Whether event @index of @run is a read that is known to get another value in @outcome. */
bool reads_another_value(const struct run *run, uint32_t index, const struct run *outcome);

/** Whether @race is a read and a write, and the read is known to get the same value in @outcome. */
bool changes_nothing(const struct run *run, const struct race *race, const struct run *outcome);

static inline bool shares_lock(const struct blame *blame, const struct race *race)
{
	return locks_in_common(locksets_at(blame->locks, race->first),
			       locksets_at(blame->locks, race->second));
}
