// SPDX-License-Identifier: GPL-2.0-or-later
// One run as a path through the tree of schedules: for each place on it, the state that it had
// reached, and the rules and preemptions that it took to get there.
//
// A state is a hash of the order in which the calls that matter took turns. Two sets of rules that
// make the same order, such as parking a thread and at once the next, lead to the same state.
#pragma once

#include "analysis/backtrack.h"
#include "search/queue.h"

typedef struct history history;

/** @run, @order and @backtracks must outlive the result. @seed is the first state. */
struct history *history_create(const struct run *run, const struct order *order,
			       const GArray *backtracks, uint64_t seed);
void history_destroy(struct history *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history, history_destroy)

/** Tell @queue the states from which this run went on without another preemption. */
void history_note_visited(const struct history *history, struct queue *queue);

/** Tell @queue the schedules that differ from this run only by where its last preemption commutes.
 */
void history_note_equivalents(const struct history *history, const GArray *backtracks,
			      struct queue *queue);
/** Whether it took more than one rule to get from the first side of @conflict to the second. */
bool history_is_steered(const struct history *history, const struct conflict *conflict);

/** Whether no rule took effect. */
bool history_is_default_order(const struct history *history);
/** The switch that keeps @thread parked during @event, or NULL. */
const struct sect_switch *history_parking(const struct history *history, unsigned thread,
					  uint32_t event);
/** How many preemptions precede @event. */
unsigned history_preemptions(const struct history *history, uint32_t event);
/** Whether parking at @event only chooses which thread starts, and is no preemption. */
bool history_is_free(const struct history *history, uint32_t event);

/**
 * The schedule that follows the run up to @event, and parks there for @hold_ms so that @partner
 * (or SECT_NO_THREAD for anybody) can run. False if the run has parked there itself. The candidate
 * borrows its prefix from @history.
 */
bool history_park(const struct history *history, uint32_t event, unsigned partner, uint32_t hold_ms,
		  struct candidate *ret);

/**
 * Likewise the schedule that lets @partner go first at the last place before @event where that
 * takes no further preemption. False if @partner cannot run there.
 */
bool history_reorder(const struct history *history, uint32_t event, unsigned partner,
		     uint32_t hold_ms, struct candidate *ret);
