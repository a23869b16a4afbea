// SPDX-License-Identifier: GPL-2.0-or-later
// Unwinding out of the hook, on stacks that are built as the guest's code would build them.
#include "gdb/unwind.h"
#include "unit.h"

#define FUNCTION_BYTES 64
#define CALL_AT 48 // in each function
#define STACK_TOP 4096
#define PROLOGUE "\x55\x48\x89\xe5"

enum function {
	ENTRY = 1,
	CALLER,
	CHECK,
	HOOK,
	SCHEDULE,
	HANDLER,
	FRAMELESS,
	FUNCTIONS
};

static const struct {
	enum code_kind kind;
	const char *code;
	enum reg pushes[4]; // until REG_AX
} functions[FUNCTIONS] = {
	[CALLER] = { CODE_ORDINARY, PROLOGUE "\x53", { REG_BX } },
	// A fast path comes first, and a push that only aligns the stack last.
	[CHECK] = { CODE_KASAN,
		    "\x85\xff\x74\x01\xc3" PROLOGUE "\x41\x56\x53\x50",
		    { REG_14, REG_BX } },
	[HOOK] = { CODE_HOOK, PROLOGUE "\x41\x57\x41\x52\x53", { REG_15, REG_10, REG_BX } },
	[SCHEDULE] = { CODE_ORDINARY, PROLOGUE "\x41\x55\x41\x54", { REG_13, REG_12 } },
	[HANDLER] = { CODE_ORDINARY, PROLOGUE },
	[FRAMELESS] = { CODE_HOOK, "\x90" },
};

struct machine {
	uint8_t memory[STACK_TOP];
	struct regs regs;
	struct unwinder unwinder;
};

static bool read_memory(void *context, uint64_t address, void *buf, size_t len)
{
	const struct machine *m = context;

	return address < STACK_TOP && len <= STACK_TOP - address &&
	       memcpy(buf, m->memory + address, len);
}

static uint64_t find_function(void *context, uint64_t address, enum code_kind *kind)
{
	uint64_t function = address / FUNCTION_BYTES;

	*kind = function < FUNCTIONS ? functions[function].kind : CODE_ORDINARY;
	return function < FUNCTIONS ? function * FUNCTION_BYTES : 0;
}

static void push(struct machine *m, uint64_t word)
{
	m->regs.value[REG_SP] -= sizeof(word);
	memcpy(m->memory + m->regs.value[REG_SP], &word, sizeof(word));
}

// Call @function, which saves some registers and then uses them. Returns the state on its return.
static struct regs call(struct machine *m, enum function function)
{
	const struct regs before = m->regs;
	uint64_t *reg = m->regs.value;

	push(m, reg[REG_PC]);
	push(m, reg[REG_BP]);
	reg[REG_BP] = reg[REG_SP];
	for (const enum reg *saved = functions[function].pushes; *saved; saved++) {
		push(m, reg[*saved]);
		reg[*saved] += 1000 * function;
	}
	push(m, 0xdead);
	reg[REG_PC] = function * FUNCTION_BYTES + CALL_AT;
	return before;
}

// Enter the kernel as an exception does, or else as a system call. Returns the state before.
static struct regs enter(struct machine *m, bool exception)
{
	static const enum reg order[] = { REG_DI, REG_SI, REG_DX, REG_CX, REG_AX,
					  REG_8,  REG_9,  REG_10, REG_11, REG_BX,
					  REG_BP, REG_12, REG_13, REG_14, REG_15 };
	const struct regs before = m->regs;
	const uint64_t pushed[] = {
		0x18, before.value[REG_SP], 0x246, 0x10, before.value[REG_PC], 0
	};

	for (size_t i = 0; i < G_N_ELEMENTS(pushed); i++)
		push(m, pushed[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		push(m, before.value[order[i]]);
	m->regs.value[REG_BP] = exception ? m->regs.value[REG_SP] + 1 : 0;
	m->regs.value[REG_PC] = ENTRY * FUNCTION_BYTES + CALL_AT;
	return before;
}

// A machine in CALLER, within a system call. Returns the user's registers.
static struct regs start(struct machine *m)
{
	*m = (struct machine){ .unwinder = { read_memory, find_function, m },
			       .regs.known = REGS_ALL };
	for (size_t i = 0; i < FUNCTIONS; i++)
		strcpy((char *)m->memory + i * FUNCTION_BYTES, functions[i].code ?: "");
	for (enum reg reg = 0; reg < REGS; reg++)
		m->regs.value[reg] = 0x400000 + 2 * reg;
	m->regs.value[REG_SP] = STACK_TOP;

	struct regs user = enter(m, false);

	call(m, CALLER);
	return user;
}

static void assert_callee_saved(const struct regs *got, const struct regs *expected)
{
	static const enum reg saved[] = { REG_BX, REG_BP, REG_SP, REG_12,
					  REG_13, REG_14, REG_15, REG_PC };

	for (size_t i = 0; i < G_N_ELEMENTS(saved); i++) {
		assert_true(got->known & 1U << saved[i]);
		assert_int_equal(got->value[saved[i]], expected->value[saved[i]]);
	}
}

static void a_parked_thread_shows_its_own_frame(void **state)
{
	static const enum reg order[] = { REG_PC, REG_BP, REG_BX, REG_12, REG_13, REG_14, REG_15 };
	struct machine m;
	struct regs saved;

	start(&m);

	const struct regs caller = call(&m, CHECK);

	call(&m, HOOK);
	call(&m, SCHEDULE);
	for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
		push(&m, m.regs.value[order[i]]);
	assert_true(unwind_switch_frame(&m.unwinder, m.regs.value[REG_SP], &saved));

	const struct unwound view = unwind_instrumentation(&m.unwinder, &saved);

	assert_callee_saved(&view.regs, &caller);
	assert_false(view.regs.known & (1U << REG_AX | 1U << REG_10 | 1U << REG_DI));
	assert_false(view.interrupted);
}

static void a_blocked_thread_stays_where_it_is(void **state)
{
	struct machine m;

	start(&m);
	call(&m, SCHEDULE);

	const struct unwound view = unwind_instrumentation(&m.unwinder, &m.regs);

	assert_callee_saved(&view.regs, &m.regs);
}

static void an_oops_shows_the_instruction_that_trapped(void **state)
{
	struct machine m;

	start(&m);

	const struct regs faulting = enter(&m, true);

	call(&m, HANDLER);
	call(&m, HOOK);

	const struct unwound view = unwind_report(&m.unwinder, &m.regs);

	assert_true(view.interrupted);
	assert_memory_equal(view.regs.value, faulting.value, sizeof(faulting.value));
}

static void a_kasan_report_in_a_handler_shows_the_check(void **state)
{
	struct machine m;

	start(&m);
	enter(&m, true);
	call(&m, HANDLER);

	const struct regs handler = call(&m, CHECK);

	call(&m, HOOK);

	const struct unwound view = unwind_report(&m.unwinder, &m.regs);

	assert_callee_saved(&view.regs, &handler);
}

static void a_system_call_leads_to_the_program(void **state)
{
	struct machine m;
	const struct regs user = start(&m);
	struct unwound view;

	call(&m, SCHEDULE);
	assert_true(unwind_to_entry(&m.unwinder, &m.regs, &view));
	assert_memory_equal(view.regs.value, user.value, sizeof(user.value));
}

static void registers_are_unknown_without_a_prologue(void **state)
{
	struct machine m;

	start(&m);
	call(&m, FRAMELESS);
	assert_false(unwind_instrumentation(&m.unwinder, &m.regs).regs.known & 1U << REG_BX);
}

static void a_damaged_stack_is_survived(void **state)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(6);
	struct unwound view;
	struct machine m;

	for (int round = 0; round < 500; round++) {
		start(&m);
		call(&m, CHECK);
		call(&m, HOOK);
		for (int i = 0; i < 8; i++) {
			uint64_t word = g_rand_int_range(rand, 0, 2 * STACK_TOP);

			memcpy(m.memory + STACK_TOP - 8 * g_rand_int_range(rand, 1, 40), &word, 8);
		}
		assert_true(unwind_report(&m.unwinder, &m.regs).regs.known & 1U << REG_PC);
		unwind_to_entry(&m.unwinder, &m.regs, &view);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_parked_thread_shows_its_own_frame),
		cmocka_unit_test(a_blocked_thread_stays_where_it_is),
		cmocka_unit_test(an_oops_shows_the_instruction_that_trapped),
		cmocka_unit_test(a_kasan_report_in_a_handler_shows_the_check),
		cmocka_unit_test(a_system_call_leads_to_the_program),
		cmocka_unit_test(registers_are_unknown_without_a_prologue),
		cmocka_unit_test(a_damaged_stack_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
