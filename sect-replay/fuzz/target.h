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

typedef struct target target;
/** Each of @places is FUNCTION or FILE:LINE. @patch is a unified diff, or NULL. */
struct sr_error *target_create(struct symtab *st, char *const *places, const char *patch,
			       struct target **ret);
void target_destroy(struct target *target);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(target, target_destroy)

/** Of the instruction that returns to @pc. A NULL @target is near nothing. */
enum nearness target_nearness(struct target *target, uint32_t pc);
/** The nearest that @run came, counting the callers of each point too. */
enum nearness target_approach(struct target *target, const struct run *run);

/** How many times more the fuzzer favours what is this near. */
static inline double nearness_weight(enum nearness nearness)
{
	return 1 << 2 * nearness;
}
