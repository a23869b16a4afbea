// SPDX-License-Identifier: GPL-2.0-or-later
// What the cursor shows: who has the CPU, each thread's registers, and memory.
#include "step/landmark.h"
#include "gdb/rsp.h"
#include "gdb/timeline_private.h"

#define KERNEL_HALF (1ULL << 63)
// In QEMU's "g" reply, eflags and six segment registers of four bytes follow the pc. From the
// segment bases to efer come nine registers that are the CPU's own, whichever thread is shown.
#define CPU_REGS_AT (REGS * 8 + 7 * 4)
#define CPU_REGS_BYTES (9 * 8)
#define FS_BASE_BYTES 8

static struct sr_error *find_current_task(struct timeline *tl)
{
	// Before Linux 6.15 it is the first member of pcpu_hot.
	uint64_t variable = code_address(tl->symtab, "pcpu_hot"), offsets, bases[GUEST_CPUS];

	if (!variable)
		SR_TRY(code_require(tl->symtab, "current_task", &variable));
	SR_TRY(code_require(tl->symtab, "__per_cpu_offset", &offsets));
	SR_TRY(replayer_read(tl->live, offsets, bases, sizeof(bases)));
	for (size_t cpu = 0; cpu < GUEST_CPUS; cpu++)
		tl->at.current_task[cpu] = bases[cpu] + variable;
	return NULL;
}

static struct sr_error *find_second_cpu(struct timeline *tl)
{
	uint64_t flag;
	uint8_t two_cpus;

	SR_TRY(code_require(tl->symtab, "sect_two_cpus", &flag));
	SR_TRY(replayer_read(tl->live, flag, &two_cpus, sizeof(two_cpus)));
	if (!two_cpus)
		return NULL;
	SR_TRY(code_require(tl->symtab, "sect_cpu", &tl->at.cpu));
	return code_require(tl->symtab, "sect_suspended_sp", &tl->at.suspended_sp);
}

static struct sr_error *read_idt(struct timeline *tl)
{
	struct {
		uint16_t low, segment, bits, middle;
		uint32_t high, reserved;
	} gates[IDT_VECTORS];
	uint64_t table;

	SR_TRY(code_require(tl->symtab, "idt_table", &table));
	SR_TRY(replayer_read(tl->live, table, gates, sizeof(gates)));
	for (size_t i = 0; i < IDT_VECTORS; i++)
		tl->at.idt[i] = (uint64_t)gates[i].high << 32 | (uint64_t)gates[i].middle << 16 |
				gates[i].low;
	return NULL;
}

static struct sr_error *read_at_cursor(struct timeline *tl, uint64_t address, void *buf, size_t len)
{
	const struct moment *cursor = &tl->cursor;
	uint64_t offset = address - cursor->stack_base;

	if (offset < cursor->stack_size && len <= cursor->stack_size - offset) {
		memcpy(buf, cursor->stack + offset, len);
		return NULL;
	}
	// Code is taken from whatever moment the live replayer is at. Only a static key that the
	// program flips makes a difference: a jump for a nop, in a disassembly.
	if (address < tl->at.text || address >= tl->at.text_end)
		SR_TRY(timeline_settle(tl));
	return replayer_read(tl->live, address, buf, len);
}

static bool unwinder_read_cursor(void *context, uint64_t address, void *buf, size_t len)
{
	g_autoptr(sr_error) err = read_at_cursor(context, address, buf, len);

	return !err;
}

static bool unwinder_read_live(void *context, uint64_t address, void *buf, size_t len)
{
	const struct timeline *tl = context;
	g_autoptr(sr_error) err = replayer_read(tl->live, address, buf, len);

	return !err;
}

static uint64_t unwinder_function(void *context, uint64_t address, enum code_kind *kind)
{
	const struct timeline *tl = context;
	const struct symbol *symbol = symtab_symbol_at(tl->symtab, address);

	*kind = code_kind_at(tl->symtab, address);
	return symbol ? symbol->address : 0;
}

struct sr_error *view_init(struct timeline *tl)
{
	tl->unwinder = (struct unwinder){ unwinder_read_cursor, unwinder_function, tl };
	SR_TRY(code_require(tl->symtab, "sect_stop_here", &tl->at.stop_here));
	SR_TRY(code_require(tl->symtab, "sect_report_begin", &tl->at.report_begin));
	SR_TRY(code_require(tl->symtab, "irqentry_enter", &tl->at.irq_enter));
	SR_TRY(code_require(tl->symtab, "__switch_to", &tl->at.switch_to));
	SR_TRY(code_require(tl->symtab, "do_group_exit", &tl->at.group_exit));
	SR_TRY(code_require(tl->symtab, "_stext", &tl->at.text));
	SR_TRY(code_require(tl->symtab, "_etext", &tl->at.text_end));
	tl->at.saved_sp_offset = symtab_member_offset(tl->symtab, "init_task", "thread.sp");
	if (tl->at.saved_sp_offset < 0)
		return sr_error_new(SR_ERR_SYSTEM,
				    "the kernel's DWARF has no task_struct.thread.sp");
	SR_TRY(find_current_task(tl));
	SR_TRY(find_second_cpu(tl));
	return read_idt(tl);
}

// Whether the last call of @thread is under way in the live replayer.
static bool is_in_call(const struct timeline *tl, unsigned thread)
{
	const struct sect_shm *shm = tl->live->shm;

	for (size_t i = MIN(shm->status.n_calls, tl->run->n_calls); i--;)
		if (tl->run->calls[i].thread == thread)
			return !(shm->calls[i].flags & SECT_CALL_DONE);
	return false;
}

// An interrupt's handler is on the CPU that does not execute only if it has given way there.
static unsigned handler_cpu(const struct timeline *tl, unsigned thread, unsigned executing)
{
	const struct sect_shm *shm = tl->live->shm;

	for (size_t i = MIN(shm->status.n_switches, tl->run->n_switches); i--;) {
		const struct sect_event *at = &tl->run->switches[i].at;

		if (at->thread == thread && at->call != SECT_NO_CALL)
			return shm->calls[at->call].flags & SECT_CALL_DONE ? executing
									   : event_cpu(at);
	}
	return executing;
}

static struct sr_error *identify_on(struct timeline *tl, unsigned n_threads, unsigned cpu,
				    unsigned executing, unsigned *innermost, unsigned *task_thread)
{
	unsigned interrupt = SECT_NO_THREAD;
	uint64_t task;

	SR_TRY(replayer_read(tl->live, tl->at.current_task[cpu], &task, sizeof(task)));
	// A task_struct can be used again, and a kworker is one participant after another.
	for (unsigned i = 0; i < n_threads; i++) {
		const struct sect_thread *thread = &tl->run->threads[i];

		if (thread->task == task && (thread->kind == SECT_THREAD_TASK || is_in_call(tl, i)))
			*task_thread = i;
		else if (thread_is_interrupt(thread) && is_in_call(tl, i) &&
			 handler_cpu(tl, i, executing) == cpu &&
			 (interrupt == SECT_NO_THREAD || thread->kind == SECT_THREAD_HARDIRQ))
			interrupt = i;
	}
	*innermost = interrupt == SECT_NO_THREAD ? *task_thread : interrupt;
	return NULL;
}

struct sr_error *view_identify(struct timeline *tl, struct moment *moment)
{
	uint32_t cpu = 0;

	if (tl->at.cpu)
		SR_TRY(replayer_read(tl->live, tl->at.cpu, &cpu, sizeof(cpu)));
	cpu %= GUEST_CPUS;
	moment->task_thread = timeline_other_thread(tl);
	moment->other_thread = moment->other_task_thread = SECT_NO_THREAD;
	moment->other_cpu = !cpu;
	SR_TRY(identify_on(tl, moment->n_threads, cpu, cpu, &moment->thread, &moment->task_thread));
	return tl->at.cpu ? identify_on(tl, moment->n_threads, !cpu, cpu, &moment->other_thread,
					&moment->other_task_thread)
			  : NULL;
}

static enum thread_state thread_state(const struct timeline *tl, unsigned thread)
{
	const struct moment *cursor = &tl->cursor;

	if (thread == cursor->thread)
		return THREAD_RUNNING;
	if (thread == timeline_other_thread(tl))
		return THREAD_IDLE;
	if (thread == cursor->task_thread)
		return THREAD_INTERRUPTED;
	if (thread >= cursor->n_threads)
		return THREAD_UNBORN;
	if (thread == cursor->other_task_thread && thread != cursor->other_thread)
		return THREAD_INTERRUPTED;
	if (thread_is_interrupt(&tl->run->threads[thread]) && thread != cursor->other_thread)
		return THREAD_IDLE;

	const struct sect_event *last = landmark_last_event(tl->run, thread, cursor->n_events);

	if (last && last->kind == SECT_EXIT)
		return THREAD_ENDED;
	if (last && last->kind == SECT_BLOCK && last->flags & SECT_ATOMIC)
		return THREAD_SPINNING;
	if (thread == cursor->other_thread)
		return THREAD_FROZEN;
	return last && last->kind == SECT_BLOCK ? THREAD_BLOCKED : THREAD_PARKED;
}

const char *timeline_thread_state(struct timeline *tl, unsigned thread)
{
	return thread_state_name(thread_state(tl, thread));
}

static struct regs regs_of(const struct cpu_state *cpu)
{
	struct regs regs = { .known = REGS_ALL };

	memcpy(regs.value, cpu->reg, sizeof(regs.value));
	return regs;
}

bool view_leave_hook(struct timeline *tl, struct regs *ret)
{
	const struct unwinder live = { unwinder_read_live, unwinder_function, tl };

	*ret = regs_of(&tl->live->cpu);
	if (!unwind_entry(&live, ret))
		return false;
	*ret = unwind_instrumentation(&live, ret).regs;
	return true;
}

static enum view_kind view_running(struct timeline *tl, struct unwound *ret)
{
	const struct unwinder *u = &tl->unwinder;
	const struct moment *cursor = &tl->cursor;
	bool failing = tl->failure && cpu_state_same(&tl->failure->cpu, &cursor->cpu);
	bool in_hook = moment_pc(cursor) == tl->at.stop_here;
	struct regs regs = regs_of(&cursor->cpu);
	struct unwound user;

	*ret = (struct unwound){ .regs = regs };
	if ((!failing && !in_hook) || !unwind_entry(u, &regs))
		return VIEW_LIVE;
	if (in_hook ? tl->run->events[cursor->n_events - 1].kind == SECT_REPORT
		    : moment_pc(cursor) == tl->at.report_begin)
		*ret = unwind_report(u, &regs);
	else if (in_hook)
		*ret = unwind_instrumentation(u, &regs);
	else if (unwind_to_entry(u, &regs, &user)) // the program is dying of its own assertion
		*ret = user;
	else
		return VIEW_LIVE;
	return VIEW_UNWOUND;
}

// A softirq that the task itself runs, or an interrupt of user space, is on top of its own frames.
static enum view_kind view_interrupted(struct timeline *tl, struct unwound *ret)
{
	struct regs regs = regs_of(&tl->cursor.cpu);

	if (unwind_to_entry(&tl->unwinder, &regs, ret) && ret->regs.value[REG_PC] >= KERNEL_HALF)
		return VIEW_UNWOUND;
	*ret = (struct unwound){ .regs = regs };
	return VIEW_LIVE;
}

static struct sr_error *view_parked(struct timeline *tl, unsigned thread, enum view_kind *kind,
				    struct unwound *ret)
{
	const struct moment *cursor = &tl->cursor;
	uint64_t slot = tl->run->threads[thread].task + tl->at.saved_sp_offset, sp;
	struct regs regs;

	SR_TRY(timeline_settle(tl));
	*kind = VIEW_NONE;
	// A CPU that does not execute has saved the same frame as a task that is off its CPU.
	if (thread == cursor->other_thread || thread == cursor->other_task_thread)
		slot = tl->at.suspended_sp + cursor->other_cpu * sizeof(sp);
	if (!unwinder_read_cursor(tl, slot, &sp, sizeof(sp)) ||
	    !unwind_switch_frame(&tl->unwinder, sp, &regs))
		return NULL;
	if (thread != cursor->other_task_thread || thread == cursor->other_thread ||
	    !unwind_to_entry(&tl->unwinder, &regs, ret) || ret->regs.value[REG_PC] < KERNEL_HALF)
		*ret = unwind_instrumentation(&tl->unwinder, &regs);
	*kind = VIEW_UNWOUND;
	return NULL;
}

struct sr_error *view_thread(struct timeline *tl, unsigned thread, enum view_kind *kind,
			     struct unwound *ret)
{
	switch (thread_state(tl, thread)) {
	case THREAD_RUNNING:
		*kind = view_running(tl, ret);
		return NULL;
	case THREAD_INTERRUPTED:
		if (thread == tl->cursor.other_task_thread)
			return view_parked(tl, thread, kind, ret);
		*kind = view_interrupted(tl, ret);
		return NULL;
	case THREAD_PARKED:
	case THREAD_BLOCKED:
	case THREAD_FROZEN:
	case THREAD_SPINNING:
		return view_parked(tl, thread, kind, ret);
	default:
		*kind = VIEW_NONE;
		return NULL;
	}
}

static unsigned outer_line(const struct inline_chain *chain)
{
	return chain->frames[chain->n_frames - 1].line;
}

// After the failed check, which returns to @pc, DWARF has variables in the registers that we know.
// But that can be on another line than the report's, and then the call is the better place.
static uint64_t failure_pc(struct timeline *tl, uint64_t pc)
{
	if (outer_line(symtab_locate(tl->symtab, pc)) ==
	    outer_line(symtab_locate_call(tl->symtab, pc)))
		return pc;
	return unwind_call_site(&tl->unwinder, pc) ?: pc;
}

static void append_unknown(GString *out, size_t bytes)
{
	while (bytes--)
		g_string_append(out, "xx");
}

struct sr_error *timeline_registers(struct timeline *tl, unsigned thread, GString *out)
{
	const struct cpu_state *cpu = &tl->cursor.cpu;
	const size_t shared_at = CPU_REGS_AT + FS_BASE_BYTES,
		     shared_end = CPU_REGS_AT + CPU_REGS_BYTES;
	struct unwound view = { 0 };
	enum view_kind kind;

	SR_TRY(view_thread(tl, thread, &kind, &view));
	if (kind == VIEW_LIVE) {
		rsp_append_hex(out, cpu->bytes, cpu->size);
		return NULL;
	}
	// gdb resumes nothing while a thread that once hit a breakpoint has no pc at all.
	if (kind == VIEW_NONE)
		view.regs = (struct regs){ .value[REG_PC] = UINT64_MAX, .known = 1U << REG_PC };
	if (kind == VIEW_UNWOUND && !view.interrupted && thread == tl->cursor.thread &&
	    timeline_status(tl).at_failure)
		view.regs.value[REG_PC] = failure_pc(tl, view.regs.value[REG_PC]);
	for (enum reg reg = 0; reg < REGS; reg++) {
		if (view.regs.known & 1U << reg)
			rsp_append_hex(out, &view.regs.value[reg], sizeof(uint64_t));
		else
			append_unknown(out, sizeof(uint64_t));
	}
	append_unknown(out, shared_at - sizeof(cpu->reg));
	rsp_append_hex(out, cpu->bytes + shared_at, shared_end - shared_at);
	append_unknown(out, cpu->size - shared_end);
	return NULL;
}

// QEMU reads through the page tables of the task that has the CPU.
static bool shares_user_memory(const struct timeline *tl, unsigned thread)
{
	const struct sect_thread *threads = tl->run->threads;
	unsigned running = tl->cursor.task_thread, other = timeline_other_thread(tl);

	return thread == running || thread == tl->cursor.thread ||
	       (thread != other && running != other &&
		threads[thread].process == threads[running].process);
}

struct sr_error *timeline_read(struct timeline *tl, unsigned thread, uint64_t address, void *buf,
			       size_t len)
{
	if (address < KERNEL_HALF && !shares_user_memory(tl, thread))
		return sr_error_new(SR_ERR_INPUT, "another process has the CPU");
	return read_at_cursor(tl, address, buf, len);
}
