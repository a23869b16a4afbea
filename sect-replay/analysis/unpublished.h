// SPDX-License-Identifier: GPL-2.0-or-later
// Accesses to an object that no other thread seems able to reach yet: their call has allocated it,
// and has not stored its address anywhere but on its stack or in other such objects.
//
// This is a guess. The log does not show a pointer that is stored in disguise, or by assembly code.
#pragma once

#include "run/run.h"

/** A new array that says for each of @run's events whether it is such an access. */
bool *unpublished_accesses(const struct run *run);
