// SPDX-License-Identifier: GPL-2.0-or-later
// A suspect is a guess at a race: one call, the lead, is parked beside an access, and its rival
// makes a conflicting one meanwhile. Its cost says how unlikely that is to do harm. Each test makes
// it dearer, and with it all the suspects that share one of its instructions.
#pragma once

#include "fuzz/footprint.h"

struct suspect {
	uint32_t lead_code, lead_place, variety;
	uint32_t rival_code, rival_place;
	float prior; // its cost before any test, from 1; or 0 if it is no suspect
};

/** Of two touches of one location, or of one object if either is its free. */
struct suspect suspect_of(const struct touch *lead, const struct touch *rival);
bool suspect_is_locked(const struct touch *lead, const struct touch *rival);
/** Whether @rival writes only what @lead has read anyway. */
bool suspect_is_silent(const struct touch *lead, const struct touch *rival);
double suspect_cost(const struct suspect *suspect, const struct tally *tested);
double suspect_tests(const struct suspect *suspect, const struct tally *tested);
/** One run has tested these. */
void suspects_note_tested(const struct suspect *suspects, unsigned n, struct tally *tested);
