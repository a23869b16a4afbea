// SPDX-License-Identifier: GPL-2.0-or-later
// What a run showed that is new: edges between points, and orders of conflicting accesses.
#pragma once

#include "analysis/conflict.h"
#include "analysis/internals.h"
#include "analysis/order.h"
#include "fuzz/tally.h"
#include "syz/prog.h"

#define NOT_IN_PROGRAM UINT_MAX

/** Whether @event reads or writes the address of an object that may be freed. */
bool feedback_holds_pointer(const struct sect_event *event);
/**
 * The event's instruction and its caller, so that each use of a helper counts on its own. A read
 * that finds a pointer is another place than one that finds none.
 */
uint32_t feedback_place(const struct run *run, const struct sect_event *event);

/** Whether @event is in a call that the program asks for, and not in the interpreter's own. */
bool feedback_is_in_program(const struct run *run, const struct sect_event *event);

/**
 * For each call of @run, the index of the call of its .syz program that it is, or NOT_IN_PROGRAM.
 * @program must have come from program_from_syz().
 */
unsigned *feedback_match_calls(const struct run *run, const struct syz_prog *prog,
			       const struct program *program);

/** Something that a call of a run has shown. */
struct sign {
	uint64_t key;
	uint32_t call;
};

/**
 * A new GArray of struct sign, for the edges of @run. An edge is two successive points of one
 * system call, or its last point and its errno.
 */
GArray *feedback_signs(const struct run *run);
/** Add the edges of @run to @edges, and return how many were new. */
unsigned feedback_edges(struct tally *edges, const struct run *run);

/** The event at which the set-up is over: the first async call of @prog, or a later one, begins. */
uint32_t feedback_race_start(const struct run *run, const struct syz_prog *prog,
			     const struct program *program);

/**
 * A GArray of struct backtrack, for the conflicts of the program's calls with each other and with
 * work items, timers and RCU callbacks. Only those count that begin at the event @from or later,
 * and that could come in either order.
 */
GArray *feedback_backtracks(const struct run *run, const struct order *order,
			    struct internals *internals, uint32_t from);

/**
 * A new array with, for each event of @backtracks, one more than the index of the one before it in
 * its call; or 0.
 */
uint32_t *feedback_previous_conflicts(const struct run *run, const GArray *backtracks);

/**
 * The key of an order, which is a segment of an interleaving. That is the places of two conflicting
 * accesses, and, if the first fell inside the second's call, the pc of that call's last conflicting
 * access before it; else 0.
 */
uint64_t feedback_order(uint32_t first, uint32_t second, uint32_t interrupted_after);
/** Add the orders among @backtracks to @orders, and return how many were new. */
unsigned feedback_orders(struct tally *orders, const struct run *run, const GArray *backtracks);
