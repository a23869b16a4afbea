// SPDX-License-Identifier: GPL-2.0-or-later
// A canonical run as a debugger sees it: a cursor that moves both ways, and threads to look at.
//
// Threads are numbered as in the run, and one more, timeline_other_thread(), stands for whatever
// has the CPU when no participant does. A step is one instruction of one thread. Calls to the hook
// and to KASAN count as one, and so do interrupts and other threads' turns.
#pragma once

#include "gdb/recording.h"
#include "gdb/replayer.h"

typedef struct timeline timeline;

/**
 * The cursor starts at the snapshot. @failed_at is the event of the failure, or else the number of
 * events. The other arguments must outlive the result.
 */
struct sr_error *timeline_create(const struct recording *recording, struct symtab *st,
				 size_t failed_at, struct timeline **ret);
void timeline_destroy(struct timeline *tl);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(timeline, timeline_destroy)

/** Fail if QEMU has died. */
struct sr_error *timeline_check(struct timeline *tl);
/** Let @canceller end long motions. They then stop with STOP_INTERRUPTED. */
void timeline_set_canceller(struct timeline *tl, const struct canceller *canceller);

enum stop_reason {
	STOP_ARRIVED, // the step is done
	STOP_TRAP,
	STOP_FREE, // of memory that a watchpoint covers
	STOP_FAILURE,
	STOP_BEGINNING,
	STOP_END,
	STOP_INTERRUPTED,
};

struct stop {
	enum stop_reason reason;
	unsigned thread;
	struct trap trap; // for STOP_TRAP and STOP_FREE
};

struct motion {
	bool reverse, step;
	unsigned thread; // that steps
	// gdb believes that the other threads stand still during this step, and aborts if one of
	// them stops. Their stop is kept for the next motion.
	bool alone;
	const GArray *traps; // struct trap
};

/** Backwards, a watchpoint stops before the instruction that made the access. */
struct sr_error *timeline_move(struct timeline *tl, const struct motion *motion, struct stop *ret);
/** Go to event @index: for an access, to just before the instruction that makes it. */
struct sr_error *timeline_goto_event(struct timeline *tl, size_t index);
/** Where the failure has no instruction of its own, this goes to the end. */
struct sr_error *timeline_goto_failure(struct timeline *tl);

struct timeline_status {
	uint64_t icount, end_icount; // instructions since the snapshot
	size_t n_events; // logged so far; each has been checked against the canonical run
	unsigned thread; // that has the CPU
	bool has_failure; // at an instruction: a hang has none
	bool at_failure, at_end;
};

struct timeline_status timeline_status(const struct timeline *tl);
unsigned timeline_other_thread(const struct timeline *tl);

/** "running", "parked" and so on. */
const char *timeline_thread_state(struct timeline *tl, unsigned thread);
/** Append the reply to "g". Registers that are not known are marked so. */
struct sr_error *timeline_registers(struct timeline *tl, unsigned thread, GString *out);
/** Memory that @thread cannot be shown is SR_ERR_INPUT. */
struct sr_error *timeline_read(struct timeline *tl, unsigned thread, uint64_t address, void *buf,
			       size_t len);
/** Pass a request whose answer never changes to QEMU's gdbstub. */
struct sr_error *timeline_ask(struct timeline *tl, const char *request, const char **reply);
