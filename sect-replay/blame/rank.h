// SPDX-License-Identifier: GPL-2.0-or-later
// Every confirmed race is needed for the failure. Which of them is the bug?
#pragma once

#include "blame/pair.h"

/** A new GArray of the struct race of @suspects, each once, the cause first. */
GArray *suspects_rank(const struct blame *blame, GArray *suspects);
