// SPDX-License-Identifier: GPL-2.0-or-later
// Registers, and unwinding them out of the instrumentation.
//
// The hook and KASAN are calls that the compiler added, and a debugger should treat each as one
// instruction. A thread that is inside one is shown with the registers that it will have on return.
// gdb does all other unwinding, from DWARF.
#pragma once

#include "symbols/symtab.h"

/** In the order of gdb's "g" packet. */
enum reg {
	REG_AX,
	REG_BX,
	REG_CX,
	REG_DX,
	REG_SI,
	REG_DI,
	REG_BP,
	REG_SP,
	REG_8,
	REG_9,
	REG_10,
	REG_11,
	REG_12,
	REG_13,
	REG_14,
	REG_15,
	REG_PC,
	REGS,
};

#define REGS_ALL ((1U << REGS) - 1)

struct regs {
	uint64_t value[REGS];
	uint32_t known; // a bit for each
};

enum code_kind {
	CODE_ORDINARY, // the kernel's own, or the program's
	CODE_HOOK,
	CODE_KASAN,
	CODE_SWITCH, // changes stacks: it returns when the thread runs again
};

enum code_kind code_kind_at(struct symtab *st, uint64_t address);
/** The address of the symbol @name, or 0. */
uint64_t code_address(struct symtab *st, const char *name);
struct sr_error *code_require(struct symtab *st, const char *name, uint64_t *ret);

/** Where unwinding gets its facts. */
struct unwinder {
	bool (*read)(void *context, uint64_t address, void *buf, size_t len);
	/** The start of the function that holds @address, or 0; and what kind of code it is. */
	uint64_t (*function)(void *context, uint64_t address, enum code_kind *kind);
	void *context;
};

/** A thread's state further up its stack. */
struct unwound {
	struct regs regs;
	// The instruction at the pc was interrupted, or trapped. Otherwise the pc follows a call.
	bool interrupted;
};

/** The direct call that returns to @pc, or 0. */
uint64_t unwind_call_site(const struct unwinder *u, uint64_t pc);
/** From the first instruction of a function to its caller. */
bool unwind_entry(const struct unwinder *u, struct regs *regs);
/** The registers of a task that is off the CPU, from its saved stack pointer. */
bool unwind_switch_frame(const struct unwinder *u, uint64_t sp, struct regs *ret);

// These three start from @regs, whose pc follows a call. Where there is nothing of the kind to
// unwind, or the stack is damaged, they give a frame further in.

/** Out of the hook and KASAN. */
struct unwound unwind_instrumentation(const struct unwinder *u, const struct regs *regs);
/** From the start of a report to the check that failed, or the instruction that trapped. */
struct unwound unwind_report(const struct unwinder *u, const struct regs *regs);
/** To the code that the innermost interrupt, exception or system call took the CPU from. */
bool unwind_to_entry(const struct unwinder *u, const struct regs *regs, struct unwound *ret);
