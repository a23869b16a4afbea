// SPDX-License-Identifier: GPL-2.0-or-later
// The scopes that one search runs in. Each later one is there for one sort of conflict, and leaves
// the others to the main stage.
#pragma once

#include "analysis/backtrack.h"

enum stage {
	STAGE_MAIN,
	STAGE_TWO_COPIES, // for conflicts between two copies of the program's loop
	STAGE_THREAD_SETUP, // for conflicts of the program's calls with forks, exits and the like
	STAGES,
};

/** Those of backtracks_find() that @stage is there for. */
GArray *stage_find_backtracks(enum stage stage, const struct run *run, const struct order *order,
			      struct internals *internals);
