// SPDX-License-Identifier: GPL-2.0-or-later
// Whether one result of the receiver depends on the sender. Pure, and tested on the host.
#pragma once

#include <stdbool.h>

#include "abi/isolate.h"

#define ALL_ROUNDS (2 * SECT_ISOLATE_ROUNDS)

struct comparison {
	bool differs;
	bool masked; // some of it varies whether or not the sender runs
	const char *alone, *beside; // if it differs: the line of each text where that shows
};

/**
 * Compare word by word the @texts of the rounds without the sender, which come first, and those
 * with it. A word counts only if it is steady in both halves. If the number of words is not,
 * nothing counts. With @ignore_numbers, no word that holds a digit does.
 */
struct comparison compare_rounds(const char *const texts[ALL_ROUNDS], bool ignore_numbers);
