// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel code that a campaign is steered towards, and how near an instruction is to it.
#pragma once

#include "run/run.h"
#include "symbols/symtab.h"

enum nearness {
	NEARNESS_NONE,
	NEARNESS_FILE,
	NEARNESS_CLOSE, // within a screen or two of the lines
	NEARNESS_HIT,
};

typedef struct direction direction;
/** Each of @places is FUNCTION or FILE:LINE. @patch is a unified diff, or NULL. */
struct sr_error *direction_create(struct symtab *st, char *const *places, const char *patch,
				  struct direction **ret);
void direction_destroy(struct direction *direction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(direction, direction_destroy)

/** Of the instruction that returns to @pc. A NULL @direction is near nothing. */
enum nearness direction_nearness(struct direction *direction, uint32_t pc);
/** The nearest that @run came, counting the callers of each point too. */
enum nearness direction_approach(struct direction *direction, const struct run *run);

/** How many times more the fuzzer favours what is this near. */
static inline double nearness_weight(enum nearness nearness)
{
	return 1 << 2 * nearness;
}
