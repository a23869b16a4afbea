// SPDX-License-Identifier: GPL-2.0-or-later
// One step of a switch puts many pairs in the other order. Which of them made the difference?
#pragma once

#include "blame/edge.h"

struct suspect {
	struct race race;
	struct run *outcome; // of the experiment that was to reverse it; NULL if there was none
	unsigned priority;
};

/** An empty GArray of struct suspect. */
GArray *suspects_new(void);
/** Append @race of @run, confirmed if @outcome confirms it. The result lasts until the next call.
 */
struct suspect *suspects_add(GArray *suspects, const struct run *run, const struct race *race,
			     struct run *outcome);

/** Whether @outcome, a run that was to reverse @race, did so and did not fail. */
bool race_is_confirmed(const struct run *run, const struct race *race, const struct run *outcome);

/** A number by which lists of @count signs compare, where each outweighs all that follow it. */
unsigned signs_score(const bool *signs, size_t count);

/** The likeliest of the races of @step, which has been run, given the @suspects so far. */
struct race best_pair(const struct blame *blame, const struct step *step, const GArray *suspects);

/** Whether event @index of @run is a read that is known to get another value in @outcome. */
bool reads_another_value(const struct run *run, uint32_t index, const struct run *outcome);

/** Whether it is moreover the last such read before its call takes another path in @outcome. */
bool read_decides(const struct run *run, uint32_t index, const struct run *outcome);

static inline bool shares_lock(const struct blame *blame, const struct race *race)
{
	return locks_in_common(locksets_at(blame->locks, race->first),
			       locksets_at(blame->locks, race->second));
}
