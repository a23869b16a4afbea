// SPDX-License-Identifier: GPL-2.0-or-later
// A simulated machine: the scheduler's real policies, over threads that are lists of steps.
#pragma once

#include "run/session.h"

#define SIM_THREADS 4
#define SIM_STEPS 64
#define SIM_CELLS 64

enum sim_op {
	SIM_END,
	SIM_STORE, // cell = value
	SIM_CHECK, // unless cell == value, return from the call
	SIM_ASSERT, // unless cell == value, crash
	SIM_LOAD,
	SIM_LOCK,
	SIM_UNLOCK,
	SIM_SLEEP, // until no thread can run, which is sooner than any hold ends
	SIM_WAIT, // sleep until cell != 0
	SIM_POST, // cell = value, and wake those who wait for it
	SIM_FREE, // cell = SIM_FREED
};

#define SIM_FREED 0xdead

struct sim_step {
	enum sim_op op;
	unsigned cell;
	uint64_t value;
	bool atomic;
	bool in_rcu;
	bool hidden; // as user memory is: neither logged nor a point
	uint32_t pc, caller; // in a real symtab; 0 for sim_pc() and for no stack
};

/**
 * Each thread makes one call, and all are runnable from the start. Cells begin at 0. The call of a
 * thread whose first step is hidden is untraced.
 */
struct sim_program {
	struct sim_step threads[SIM_THREADS][SIM_STEPS];
};

/** A session on a machine that runs @program, which must outlive it. */
struct session *sim_session(const struct sim_program *program, unsigned slots);

/** The pc of a step. */
static inline uint32_t sim_pc(unsigned thread, unsigned step)
{
	return 0x81000000 + 0x1000 * thread + 0x10 * step;
}
