// SPDX-License-Identifier: GPL-2.0-or-later
// One QEMU that plays a recording, behind its gdbstub. It only goes forwards.
//
// Time is the count of instructions since the snapshot. Delivering an interrupt or an exception
// counts as none, so the state before it and the entry to its handler share a count.
#pragma once

#include "abi/shm.h"
#include "gdb/unwind.h"

#define CPU_STATE_BYTES 1024

/** The numbers are those of the protocol's Z packets. */
enum trap_kind {
	TRAP_BREAK,
	TRAP_HARDWARE_BREAK,
	TRAP_WRITE,
	TRAP_READ,
	TRAP_ACCESS,
	TRAP_KINDS,
};

/** A breakpoint or a watchpoint. */
struct trap {
	enum trap_kind kind;
	uint64_t address, size;
};

static inline bool trap_is_watch(const struct trap *trap)
{
	return trap->kind >= TRAP_WRITE;
}

static inline bool trap_equal(const struct trap *a, const struct trap *b)
{
	return a->kind == b->kind && a->address == b->address && a->size == b->size;
}

/** The entry of @traps (struct trap) that equals @trap, or NULL. */
const struct trap *traps_find(const GArray *traps, const struct trap *trap);
/** The breakpoint among @traps that is at @pc, or NULL. */
const struct trap *traps_break_at(const GArray *traps, uint64_t pc);

struct cpu_state {
	uint64_t icount;
	size_t size;
	union { // QEMU's reply to "g"
		uint64_t reg[REGS];
		uint8_t bytes[CPU_STATE_BYTES];
	};
};

enum halt {
	HALT_TRAP, // after a step, or at a breakpoint
	HALT_WATCH, // after the instruction that made the access
	HALT_LIMIT,
};

/** Asked now and then during a long run. True ends it with SR_ERR_INTERRUPTED. */
struct canceller {
	bool (*cancelled)(void *context);
	void *context;
};

typedef struct replayer {
	struct cpu_state cpu;
	enum halt halt;
	struct trap watch; // that was hit, for HALT_WATCH
	struct sect_shm *shm;
	bool tainted; // it can be read, but must not run again

	struct vm *vm;
	struct channel *stub;
	GArray *armed;
	uint64_t limit; // that QEMU has been given, or 0
} replayer;

struct recording;

/** Start at the snapshot. With @record, QEMU writes the recording and does not play it. */
struct sr_error *replayer_create(const struct recording *recording, bool record,
				 struct replayer **ret);
void replayer_destroy(struct replayer *r);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(replayer, replayer_destroy)

/** Make @traps (struct trap; NULL for none) the only ones. */
struct sr_error *replayer_arm(struct replayer *r, const GArray *traps);
/** Execute one instruction, or deliver one interrupt. Breakpoints are ignored. */
struct sr_error *replayer_step(struct replayer *r);
/** Run to a trap or to the count @limit (0 for none). A breakpoint at the pc is hit at once. */
struct sr_error *replayer_run(struct replayer *r, uint64_t limit,
			      const struct canceller *canceller);
/** Disarm, and go to the state with @icount and @pc. With a @pc of 0, to the first of that count.
 */
struct sr_error *replayer_seek(struct replayer *r, uint64_t icount, uint64_t pc,
			       const struct canceller *canceller);
/** End a recording QEMU in order, so that it completes its file. */
struct sr_error *replayer_finish(struct replayer *r);

/** Fail if QEMU has died. */
struct sr_error *replayer_check(struct replayer *r);
/** Memory that is not mapped is SR_ERR_INPUT. */
struct sr_error *replayer_read(struct replayer *r, uint64_t address, void *buf, size_t len);
/** Pass one request to the gdbstub. The reply lasts until the next. */
struct sr_error *replayer_ask(struct replayer *r, const char *request, const char **reply);
