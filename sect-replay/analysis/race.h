// SPDX-License-Identifier: GPL-2.0-or-later
// A race, as the analysis of one log finds it and as blame confirms it.
#pragma once

#include "run/run.h"

/** Two conflicting accesses, as indexes of events in the order in which they happened. */
struct race {
	uint32_t first, second;
	// A run that had the two in the other order, and was otherwise as near as possible, did
	// not fail; and if one is a read, it is not known to have got the same value there.
	bool confirmed;
};
