// SPDX-License-Identifier: GPL-2.0-or-later
// The memory through which some calls of a run reached others: reads that saw their writes.
#pragma once

#include "analysis/conflict.h"

enum channel_role {
	CHANNEL_NONE,
	CHANNEL_SENDS,
	CHANNEL_RECEIVES,
	CHANNEL_BASELINE, // the same calls as those that receive, made before any sent
};

/**
 * A GArray of struct conflict: a write in a sending call, and a read in a receiving call that saw
 * it, once for each pair of instructions. @roles has an entry for each call of @run.
 *
 * The order is a heuristic, likeliest first: data before pointers, what the receiver only reads
 * before what it updates too, and last what it had read with the same value in the baseline.
 */
GArray *channels_find(const struct run *run, const enum channel_role *roles);
