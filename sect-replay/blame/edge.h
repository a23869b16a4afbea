// SPDX-License-Identifier: GPL-2.0-or-later
// A switch can move some way along its thread, and the failure still shows: that is its window.
// Passing an access that conflicts with what ran meanwhile is what changes a run, so those
// accesses are the steps, and the step at which the failure goes is an edge of the window.
//
// Every experiment is a canonical run. In a guest that has run before, a failure can go missing
// for reasons of its own, such as what an old stack holds, and that would confirm a bystander.
#pragma once

#include "analysis/window.h"
#include "run/session.h"

/** The experiments on one failed run. */
struct blame {
	struct session *session;
	const struct run *run;
	const GArray *rules;
	struct locksets *locks;
	GArray *conflicts;
	unsigned runs;
};

/** One place to move a switch to, and the pairs that change order there and not a step before. */
struct step {
	uint32_t cut; // NO_EVENT for no switch at all
	GArray *races;
	struct run *outcome; // NULL until it has been tried
};

/** A new GArray of the struct step on one side of the window's switch, the nearest first. */
GArray *steps_find(const struct blame *blame, const struct window *window, bool earlier);

/** One step or none, for what the thread does between resuming and the window's hold-up. */
GArray *steps_of_hold_up(const struct blame *blame, const struct window *window);

/** Likewise a step for each point in the call that the switch is in. These have no races. */
GArray *steps_of_call(const struct window *window, bool earlier);

/** *@ret is the index of the nearest of @steps at which the failure goes, or else their number. */
struct sr_error *steps_first_passing(struct blame *blame, const struct window *window,
				     GArray *steps, size_t *ret);

/** *@ret is the one of @steps that is the window's edge, or NULL. Any failure counts as one. */
struct sr_error *edge_find(struct blame *blame, const struct window *window, GArray *steps,
			   struct step **ret);

/** Run @rules, and make that the outcome of @step. */
struct sr_error *step_run(struct blame *blame, struct step *step, const GArray *rules);
