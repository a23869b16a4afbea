// SPDX-License-Identifier: GPL-2.0-or-later
// Guest kernels are built by clang with frame pointers. A frame then starts with
// "push %rbp; mov %rsp, %rbp", and the pushes of the callee-saved registers follow at once.
#include "gdb/unwind.h"

#define MAX_FRAMES 128
#define PROLOGUE_BYTES 1024 // shrink-wrapping puts a fast path ahead of the prologue
#define OP_PUSH 0x50 // plus the register's number
#define OP_REX_B 0x41
#define OP_CALL 0xe8
#define CALL_BYTES 5
#define CALLEE_SAVED                                                                               \
	(1U << REG_BX | 1U << REG_BP | 1U << REG_SP | 1U << REG_12 | 1U << REG_13 | 1U << REG_14 | \
	 1U << REG_15 | 1U << REG_PC)

enum code_kind code_kind_at(struct symtab *st, uint64_t address)
{
	const struct symbol *symbol = symtab_symbol_at(st, address);

	if (!symbol || !symbol->is_function)
		return CODE_ORDINARY;
	if (streq(symbol->name, "__switch_to_asm") || streq(symbol->name, "__switch_to"))
		return CODE_SWITCH;

	const struct inline_chain *chain = symtab_locate(st, symbol->address);
	const char *file = chain->frames[chain->n_frames - 1].file ?: "";

	if (g_str_has_prefix(file, "kernel/sect/"))
		return CODE_HOOK;
	return g_str_has_prefix(file, "mm/kasan/") ? CODE_KASAN : CODE_ORDINARY;
}

uint64_t code_address(struct symtab *st, const char *name)
{
	g_autoptr(GPtrArray) symbols = symtab_lookup(st, name);

	return symbols->len ? ((const struct symbol *)symbols->pdata[0])->address : 0;
}

struct sr_error *code_require(struct symtab *st, const char *name, uint64_t *ret)
{
	*ret = code_address(st, name);
	return *ret ? NULL : sr_error_new(SR_ERR_SYSTEM, "the kernel has no symbol %s", name);
}

// Load the registers @order from the words at @address. REGS stands for a word to skip.
static bool load(const struct unwinder *u, uint64_t address, const enum reg *order, size_t n,
		 struct regs *regs)
{
	uint64_t words[32];

	assert(n <= G_N_ELEMENTS(words));
	if (!u->read(u->context, address, words, n * sizeof(*words)))
		return false;
	for (size_t i = 0; i < n; i++)
		if (order[i] != REGS)
			regs->value[order[i]] = words[i];
	return true;
}

uint64_t unwind_call_site(const struct unwinder *u, uint64_t pc)
{
	uint8_t opcode;

	return u->read(u->context, pc - CALL_BYTES, &opcode, 1) && opcode == OP_CALL
		       ? pc - CALL_BYTES
		       : 0;
}

bool unwind_entry(const struct unwinder *u, struct regs *regs)
{
	if (!load(u, regs->value[REG_SP], (enum reg[]){ REG_PC }, 1, regs))
		return false;
	regs->value[REG_SP] += sizeof(uint64_t);
	regs->known &= CALLEE_SAVED;
	return true;
}

bool unwind_switch_frame(const struct unwinder *u, uint64_t sp, struct regs *ret)
{
	// struct inactive_task_frame
	static const enum reg order[] = { REG_15, REG_14, REG_13, REG_12, REG_BX, REG_BP, REG_PC };

	*ret = (struct regs){ .known = CALLEE_SAVED };
	ret->value[REG_SP] = sp + G_N_ELEMENTS(order) * sizeof(uint64_t);
	return load(u, sp, order, G_N_ELEMENTS(order), ret);
}

static bool load_pt_regs(const struct unwinder *u, uint64_t address, struct unwound *ret)
{
	static const enum reg order[] = {
		REG_15, REG_14, REG_13, REG_12, REG_BP, REG_BX, REG_11, REG_10, REG_9, REG_8,
		REG_AX, REG_CX, REG_DX, REG_SI, REG_DI, REGS,   REG_PC, REGS,   REGS,  REG_SP,
	};

	*ret = (struct unwound){ .regs.known = REGS_ALL, .interrupted = true };
	return load(u, address, order, G_N_ELEMENTS(order), &ret->regs);
}

// Restore what the function from @start to the pc of @regs pushed below its frame pointer.
static void restore_pushed(const struct unwinder *u, uint64_t start, struct regs *regs)
{
	static const enum reg by_number[16] = {
		REG_AX, REG_CX, REG_DX, REG_BX, REG_SP, REG_BP, REG_SI, REG_DI,
		REG_8,  REG_9,  REG_10, REG_11, REG_12, REG_13, REG_14, REG_15,
	};
	static const uint8_t prologue[] = { 0x55, 0x48, 0x89, 0xe5 };
	uint8_t code[PROLOGUE_BYTES + 2] = { 0 };
	size_t len = MIN(regs->value[REG_PC] - start, PROLOGUE_BYTES);
	uint64_t slot = regs->value[REG_BP];
	const uint8_t *at = NULL;

	if (start && u->read(u->context, start, code, len))
		at = memmem(code, len, prologue, sizeof(prologue));
	if (!at) {
		regs->known &= 1U << REG_BP | 1U << REG_SP | 1U << REG_PC;
		return;
	}
	for (at += sizeof(prologue);; at++) {
		unsigned high = *at == OP_REX_B ? 8 : 0;

		at += !!high;
		if ((*at & ~7) != OP_PUSH)
			return;

		enum reg reg = by_number[high + (*at & 7)];

		slot -= sizeof(uint64_t);
		regs->known &= ~(1U << reg);
		if (load(u, slot, &reg, 1, regs))
			regs->known |= 1U << reg & CALLEE_SAVED;
	}
}

// Entry code points %rbp at its struct pt_regs, plus one. A system call's entry clears it.
static bool is_entry_frame(const struct regs *regs)
{
	return regs->value[REG_BP] & 1 || !regs->value[REG_BP];
}

// Go up one frame, and say what kind of function was left. False at an entry, or on damage.
static bool unwind_frame(const struct unwinder *u, struct regs *regs, enum code_kind *left)
{
	struct regs caller = *regs;
	uint64_t frame = regs->value[REG_BP];

	if (is_entry_frame(regs))
		return false;
	restore_pushed(u, u->function(u->context, regs->value[REG_PC] - 1, left), &caller);
	if (!load(u, frame, (enum reg[]){ REG_BP, REG_PC }, 2, &caller))
		return false;
	caller.value[REG_SP] = frame + 2 * sizeof(uint64_t);
	*regs = caller;
	return true;
}

// The caller of the outermost instrumentation. @outermost gets the last frame of the chain.
static struct unwound walk(const struct unwinder *u, const struct regs *regs, bool *in_kasan,
			   struct regs *outermost)
{
	struct unwound found = { .regs = *regs };
	enum code_kind left;

	*in_kasan = false;
	*outermost = *regs;
	for (int i = 0; i < MAX_FRAMES && unwind_frame(u, outermost, &left); i++) {
		if (left != CODE_ORDINARY)
			found.regs = *outermost;
		*in_kasan |= left == CODE_KASAN;
	}
	return found;
}

struct unwound unwind_instrumentation(const struct unwinder *u, const struct regs *regs)
{
	struct regs outermost;
	bool in_kasan;

	return walk(u, regs, &in_kasan, &outermost);
}

struct unwound unwind_report(const struct unwinder *u, const struct regs *regs)
{
	struct regs outermost;
	struct unwound trap;
	bool in_kasan;
	struct unwound found = walk(u, regs, &in_kasan, &outermost);

	if (in_kasan || !(outermost.value[REG_BP] & 1) ||
	    !load_pt_regs(u, outermost.value[REG_BP] - 1, &trap))
		return found;

	// KASAN's check of a wild pointer can itself trap, on the pointer's shadow.
	enum code_kind kind = CODE_ORDINARY;

	u->function(u->context, trap.regs.value[REG_PC], &kind);
	return kind == CODE_KASAN ? unwind_instrumentation(u, &trap.regs) : trap;
}

bool unwind_to_entry(const struct unwinder *u, const struct regs *regs, struct unwound *ret)
{
	struct regs outermost;
	bool in_kasan;

	walk(u, regs, &in_kasan, &outermost);

	uint64_t frame = outermost.value[REG_BP];

	return is_entry_frame(&outermost) &&
	       load_pt_regs(u, frame ? frame - 1 : outermost.value[REG_SP], ret);
}
