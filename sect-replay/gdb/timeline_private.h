// SPDX-License-Identifier: GPL-2.0-or-later
// What the parts of the timeline share.
//
// The cursor is a struct moment. One replayer is live, and need not be at the cursor: going back
// costs a new QEMU, so it is put off until something is read that the moment does not hold.
#pragma once

#include "gdb/spares.h"
#include "gdb/timeline.h"

#define MOMENT_STACK_BYTES 2048
#define NO_EVENT UINT32_MAX
#define GUEST_CPUS 2
#define IDT_VECTORS 256
#define FIRST_INTERRUPT_VECTOR 32

/** One state of the run, with enough of it for gdb to decide whether a step is over. */
struct moment {
	struct cpu_state cpu;
	uint32_t n_events, n_threads;
	unsigned thread, task_thread; // they differ in a softirq or hardirq participant
	// The same on the CPU that does not execute, if the guest has two; else SECT_NO_THREAD.
	unsigned other_thread, other_task_thread, other_cpu;
	uint64_t stack_base;
	size_t stack_size;
	uint8_t stack[MOMENT_STACK_BYTES];
};

/** A trap that fires between the counts @icount and @icount + 1. */
struct trap_hit {
	uint64_t icount;
	struct stop stop;
	struct moment *moment; // the state at @icount; NULL for a watchpoint, which stops too late
};

/** Addresses in the kernel. */
struct kernel_addresses {
	uint64_t stop_here, report_begin, irq_enter, switch_to, group_exit, text, text_end;
	uint64_t current_task[GUEST_CPUS]; // the variables
	uint64_t cpu, suspended_sp; // sect_cpu and sect_suspended_sp, or 0 with one CPU
	int64_t saved_sp_offset; // in struct task_struct
	uint64_t idt[IDT_VECTORS];
};

struct timeline {
	const struct recording *recording;
	const struct run *run;
	struct symtab *symtab;
	struct kernel_addresses at;
	struct unwinder unwinder; // reads at the cursor
	struct canceller canceller;

	struct spares *spares;
	struct replayer *live;
	size_t checked_events; // of @live
	struct moment cursor;
	struct moment *failure; // or NULL
	uint64_t first_icount, start_icount; // of the first event, and of the first racing call

	GArray *trail; // rewind.c: struct footprint
	GPtrArray *hit_scans; // hit_scan.c: struct hit_scan

	uint64_t breakpoint_icount; // of the last stop at a breakpoint

	// The stop that another thread came to during a step that was alone.
	bool has_deferred, deferred_reverse;
	struct trap_hit deferred;
};

static inline uint64_t moment_pc(const struct moment *moment)
{
	return moment->cpu.reg[REG_PC];
}

static inline uint64_t moment_sp(const struct moment *moment)
{
	return moment->cpu.reg[REG_SP];
}

static inline bool cpu_state_same(const struct cpu_state *a, const struct cpu_state *b)
{
	return a->icount == b->icount && a->reg[REG_PC] == b->reg[REG_PC];
}

// cursor.c

/** Make the live replayer one that has not passed @max_icount or @max_events. */
struct sr_error *timeline_rewind(struct timeline *tl, uint64_t max_icount, size_t max_events);
/** Bring the live replayer to a state, as replayer_seek() does. */
struct sr_error *timeline_seek(struct timeline *tl, uint64_t icount, uint64_t pc);
/**
 * The event that the shared memory's stop_at must name for @moment to come again, or NO_EVENT. For
 * any other, the hook calls a twin of sect_stop_here().
 */
uint32_t timeline_stop_event(struct timeline *tl, const struct moment *moment);
/** Bring the live replayer to the cursor. */
struct sr_error *timeline_settle(struct timeline *tl);
/** Have the spares wait a little way before the count @now. */
void timeline_park_spares(struct timeline *tl, uint64_t now);

// view.c

struct sr_error *view_init(struct timeline *tl);
/** Fill in who has the CPU in the live replayer. */
struct sr_error *view_identify(struct timeline *tl, struct moment *moment);

enum view_kind {
	VIEW_NONE, // the thread has not started, or has ended
	VIEW_LIVE, // the CPU's own registers
	VIEW_UNWOUND,
};

/** How @thread is shown at the cursor. */
struct sr_error *view_thread(struct timeline *tl, unsigned thread, enum view_kind *kind,
			     struct unwound *ret);
/** The live replayer is at sect_stop_here(): the registers with which it will leave the hook. */
bool view_leave_hook(struct timeline *tl, struct regs *ret);

// moment.c

/** The state of the live replayer. Fails if its log has left the canonical run's. */
struct sr_error *timeline_capture(struct timeline *tl, struct moment *ret);

// advance.c: these move the live replayer, and leave the cursor.

/** Where to stop besides the traps. Reaching @pc or @event is STOP_ARRIVED, and @limit STOP_END. */
struct goal {
	uint64_t pc, sp; // 0 for none, and for any
	const uint32_t *event; // or NULL
	uint64_t limit;
	bool leave; // a breakpoint at the current pc has been dealt with
	bool *disturbed; // if not NULL, set when an interrupt comes or another task runs
};

struct sr_error *advance_to(struct timeline *tl, const GArray *traps, const struct goal *goal,
			    struct stop *ret);
/** One step of the running thread, within the limit of @goal. */
struct sr_error *advance_step(struct timeline *tl, const GArray *traps, const struct goal *goal,
			      struct stop *ret);
/** From before event @index to where its thread comes out of the hook, or else to @limit. */
struct sr_error *advance_to_event(struct timeline *tl, uint32_t index, uint64_t limit,
				  struct stop *ret);
/** Whether the free @event ends the life of what the watchpoint @trap covers. */
bool trap_sees_free(const struct trap *trap, const struct sect_event *event);

// hit_scan.c

/** The latest hit of @traps from the count @floor up to @before, or NULL. It lasts until the next.
 */
struct sr_error *hit_scan_last_hit(struct timeline *tl, const GArray *traps, uint64_t floor,
				   uint64_t before, const struct trap_hit **ret);
void hit_scan_free(void *hit_scan);

// rewind.c

/** Move the cursor backwards. */
struct sr_error *rewind_move(struct timeline *tl, const struct motion *motion, struct stop *ret);
/** Put the cursor at @hit. */
struct sr_error *rewind_to_hit(struct timeline *tl, const struct trap_hit *hit, struct stop *ret);
GArray *trail_new(void);
