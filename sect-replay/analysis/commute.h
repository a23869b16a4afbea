// SPDX-License-Identifier: GPL-2.0-or-later
// Which other places of a preemption would have given the same run.
//
// A parked thread's events commute with all that ran meanwhile, up to the nearest conflict on each
// side. To park it anywhere between those two only swaps events that are independent.
#pragma once

#include "analysis/backtrack.h"

/** A new GArray of the uint32_t indexes of the events at which the preemption @sw could as well be.
 */
GArray *commuting_points(const struct run *run, const GArray *backtracks,
			 const struct sect_switch *sw);
