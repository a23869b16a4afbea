// SPDX-License-Identifier: GPL-2.0-or-later
// A race, as the analysis of one log finds it and as blame confirms it.
#pragma once

#include "run/run.h"

/** What becomes of the event @witness with a confirmed race in the other order. */
enum race_effect {
	EFFECT_UNKNOWN,
	EFFECT_RESTORES, // it is the faulting access, which is still made and does no harm
	EFFECT_AVERTS, // it is a later part of the chain, which its call no longer gets to
};

/** Two conflicting accesses, as indexes of events in the order in which they happened. */
struct race {
	uint32_t first, second;
	// A run that had the two in the other order, and was otherwise as near as possible, did
	// not fail; and if one is a read, it is not known to have got the same value there.
	bool confirmed;
	bool superseded; // by an earlier check in the same function, or by the free itself
	enum race_effect effect;
	uint32_t witness;
};
