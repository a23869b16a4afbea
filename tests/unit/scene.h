// SPDX-License-Identifier: GPL-2.0-or-later
// A schedule that is made by hand on the simulated machine, and its explanation.
#pragma once

#include "blame/explanation.h"
#include "sim.h"

#define STEP(op, cell, ...) { SIM_##op, cell, __VA_ARGS__ }

typedef struct scene {
	const struct sim_program *program;
	struct session *session; // a test may lend it a symtab
	GArray *rules;
	struct run *run;
	struct explanation *ex;
} scene;
/** The run of @program in the default order. */
struct scene scene_of(const struct sim_program *program);
void scene_clear(struct scene *at);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scene, scene_clear)

/** Park @thread before its @step, which the current run reaches, and run the other of the two. */
void scene_preempt(struct scene *at, unsigned thread, unsigned step);
/** Explain the run, which must have failed and must have @n_races. */
void scene_explain(struct scene *at, unsigned n_races);
/** The race of @rank, from 0, is confirmed and between these two pcs. */
void assert_race(const struct scene *at, unsigned rank, uint32_t first, uint32_t second);
