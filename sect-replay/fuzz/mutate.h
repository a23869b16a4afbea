// SPDX-License-Identifier: GPL-2.0-or-later
// Small changes to programs. A slot is something that can be changed: an argument of a call, or a
// call that can be inserted. Slots whose earlier changes reached new code are chosen more often
// (the idea of Snowplow).
#pragma once

#include "fuzz/generate.h"
#include "fuzz/tally.h"

/** With a NULL @learnt, all slots are alike. Each returns the slot that it changed, or 0. */
uint64_t mutate_program(struct generator *g, const struct tally *learnt, struct syz_prog *prog);
/** Change one argument of the call at *@at. Calls that this needs move it up. */
uint64_t mutate_call(struct generator *g, const struct tally *learnt, struct syz_prog *prog,
		     unsigned *at);
/** Note how a change to @slot paid: from 0, for nothing new, to 1. */
void mutate_reward(struct tally *learnt, uint64_t slot, double reward);
/** Its mean reward, as if it had begun by paying once in two tries. It falls as a slot is used up.
 */
double mutate_slot_weight(const struct tally *learnt, uint64_t slot);
