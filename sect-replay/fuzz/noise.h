// SPDX-License-Identifier: GPL-2.0-or-later
// The accesses of the allocators, RCU and the scheduler. Which of their paths a call takes depends
// on what ran before it, so they would pass for new code and for rarely shared memory.
#pragma once

#include "fuzz/direction.h"

typedef struct noise noise;
/** Code near @direction, which may be NULL, is never noise. */
struct noise *noise_new(struct symtab *st, struct direction *direction);
void noise_free(struct noise *noise);

/** Mark such accesses SECT_PER_CPU, which all feedback passes over. @run must not be shared. */
void noise_mask(struct noise *noise, struct run *run);
