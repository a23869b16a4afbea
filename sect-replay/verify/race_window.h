// SPDX-License-Identifier: GPL-2.0-or-later
// Race windows, and what runs on another kernel show about them.
//
// A preemption matters because it falls between two accesses of its thread, the window's edges,
// and lets another thread's access in. On one CPU, a patch that only turns preemption off over the
// window silences every schedule, and fixes nothing. So a quiet search counts only if the window
// is seen to be under a lock that the other thread takes too, or to be entered with no harm.
#pragma once

#include "trace/anchor.h"
#include "run/session.h"

/** The switch that @run made at the place with @key, or NULL. */
const struct sect_switch *switch_with_key(const struct run *run, uint64_t key);
/** Give the rule with the key @from the key @to. */
void rules_move(GArray *rules, uint64_t from, uint64_t to);

enum {
	EDGE_OPEN,
	EDGE_CLOSE,
	EDGES
};

struct window_edge {
	struct trace_anchor access; // of the parked thread; no anchor if this edge is not known
	struct trace_anchor partner; // the other thread's, which conflicts with it; or no anchor
	bool preemptible; // @access was
};

struct race_window {
	unsigned switch_index; // in the trace
	struct window_edge edges[EDGES];
	// If neither edge has a partner: the thread's later part in the race, and the other side.
	struct window_edge race;
};

/**
 * Append to @windows a struct race_window for each preemption of @trace, which was captured from
 * @run. @races is blame's GArray of struct race. The strings belong to @trace. Adds to *@runs.
 */
struct sr_error *race_windows_find(struct session *session, const struct run *run,
				   const GArray *races, struct trace *trace, GArray *windows,
				   unsigned *runs);

/** Where a window lies in one run. Each is NULL if it did not happen. */
struct window_place {
	const struct sect_event *edges[EDGES];
	const struct sect_event *partners[EDGES];
	bool apart[EDGES]; // the partner's statement ran, but on other memory than the edge's
};

struct window_place race_window_locate(const struct race_window *window, struct anchor_index *index,
				       const struct run *run);

/** A new GArray of the keys of the points at which the thread can be parked inside its window. */
GArray *race_window_points(const struct window_place *place, const struct run *run);
/** The last point at which it can be parked before the window; or NULL. */
const struct sect_event *race_window_gate(const struct window_place *place, const struct run *run);
/** The keys of the other thread's points that follow each of its accesses to the racing memory. */
GArray *race_window_partner_points(const struct window_place *place, const struct run *run);

/** What all runs so far have shown about one window. */
typedef struct window_evidence {
	char *lock; // held over the whole window, and by the other thread for its accesses
	bool unlocked; // but some run had both edges and no such lock
	char *waited_for; // the other thread was let in, and had to wait for this lock
	char *waited_in; // or had to wait in this function, until the window had closed
	bool atomic; // nothing can preempt the window, and there is no such lock
	bool raced; // the other thread was let in, and all accesses came in the order of the race
	const struct trace_anchor *absent; // it was let in, and this access was not made
	const struct window_edge *apart; // it was let in, and these two touched different memory
	bool untouched; // the other thread made its access, and the parked one has neither edge
	bool swapped; // the write that closed the window came before what opened it, and not after
	bool closed; // some run had that write after it
	bool touched; // some run had an edge
} window_evidence;
void window_evidence_clear(struct window_evidence *evidence);

/** Add what @run, which did not fail, shows. */
void race_window_observe(const struct race_window *window, struct symtab *st,
			 struct anchor_index *index, const struct run *run,
			 struct window_evidence *evidence);
