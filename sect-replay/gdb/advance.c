// SPDX-License-Identifier: GPL-2.0-or-later
// Runs and steps the live replayer forwards. Every motion of the timeline, even a backward one, is
// made of these.
#include "step/landmark.h"
#include "gdb/timeline_private.h"

bool trap_sees_free(const struct trap *trap, const struct sect_event *event)
{
	return (trap->kind == TRAP_WRITE || trap->kind == TRAP_ACCESS) &&
	       event->kind == SECT_FREE && event_touches(event, trap->address, trap->size);
}

static const struct trap *watcher_of(const GArray *traps, const struct sect_event *event)
{
	for (unsigned i = 0; traps && i < traps->len; i++)
		if (trap_sees_free(&g_array_index(traps, struct trap, i), event))
			return &g_array_index(traps, struct trap, i);
	return NULL;
}

// The next event to stop at. A free need not write a byte, so the log has to tell of it.
static uint32_t next_event(struct timeline *tl, const GArray *traps, const struct goal *goal)
{
	uint32_t last = goal->event ? *goal->event : NO_EVENT;

	if (tl->failure && goal->limit == tl->failure->cpu.icount)
		last = MIN(last, timeline_stop_event(tl, tl->failure));

	for (size_t i = tl->live->shm->status.n_events; traps && i < MIN(last, tl->run->n_events);
	     i++)
		if (tl->run->events[i].kind == SECT_FREE && watcher_of(traps, &tl->run->events[i]))
			return i;
	return last;
}

static void add_break(GArray *traps, uint64_t address)
{
	const struct trap trap = { TRAP_BREAK, address, 1 };

	if (address && !traps_break_at(traps, address))
		g_array_append_val(traps, trap);
}

static struct sr_error *arm(struct timeline *tl, const GArray *traps, const struct goal *goal)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct trap));
	uint32_t event = next_event(tl, traps, goal);

	if (traps)
		g_array_append_vals(all, traps->data, traps->len);
	add_break(all, goal->pc);
	tl->live->shm->stop_at = event;
	if (event != NO_EVENT)
		add_break(all, tl->at.stop_here);
	if (goal->disturbed && !*goal->disturbed) {
		add_break(all, tl->at.irq_enter);
		add_break(all, tl->at.switch_to);
	}
	return replayer_arm(tl->live, all);
}

// The hook reads each value for the log, which is no access of the kernel's.
static bool hit_watchpoint(struct timeline *tl, struct stop *ret)
{
	const struct replayer *r = tl->live;

	if (r->halt != HALT_WATCH || (r->watch.kind != TRAP_WRITE &&
				      code_kind_at(tl->symtab, r->cpu.reg[REG_PC]) == CODE_HOOK))
		return false;
	*ret = (struct stop){ STOP_TRAP, .trap = r->watch };
	return true;
}

// Whether the breakpoint at which the live replayer stands is a reason to stop.
static bool hit_breakpoint(struct timeline *tl, const GArray *traps, const struct goal *goal,
			   struct stop *ret)
{
	const uint64_t *reg = tl->live->cpu.reg;
	const struct trap *trap = traps_break_at(traps, reg[REG_PC]);
	uint32_t event = tl->live->shm->status.n_events - 1;

	if (goal->disturbed && (reg[REG_PC] == tl->at.irq_enter || reg[REG_PC] == tl->at.switch_to))
		*goal->disturbed = true;
	*ret = (struct stop){ STOP_ARRIVED };
	if (reg[REG_PC] == goal->pc && (!goal->sp || reg[REG_SP] == goal->sp))
		return true;
	if (reg[REG_PC] == tl->at.stop_here && event < tl->run->n_events) {
		const struct trap *watcher = watcher_of(traps, &tl->run->events[event]);

		if (watcher)
			*ret = (struct stop){ STOP_FREE, .trap = *watcher };
		if (watcher || (goal->event && event == *goal->event))
			return true;
	}
	if (trap)
		*ret = (struct stop){ STOP_TRAP, .trap = *trap };
	return trap;
}

struct sr_error *advance_to(struct timeline *tl, const GArray *traps, const struct goal *goal,
			    struct stop *ret)
{
	struct replayer *r = tl->live;
	bool leave = goal->leave || r->cpu.reg[REG_PC] == tl->at.stop_here;

	while (r->cpu.icount < goal->limit) {
		SR_TRY(arm(tl, traps, goal));

		bool step = leave && traps_break_at(r->armed, r->cpu.reg[REG_PC]);

		SR_TRY(step ? replayer_step(r) : replayer_run(r, goal->limit, &tl->canceller));
		if (hit_watchpoint(tl, ret))
			return NULL;
		leave = !step && r->halt == HALT_TRAP;
		if (leave && hit_breakpoint(tl, traps, goal, ret))
			return NULL;
	}
	*ret = (struct stop){ STOP_END };
	return NULL;
}

static bool is_interrupt_entry(const struct timeline *tl, uint64_t pc)
{
	for (size_t vector = FIRST_INTERRUPT_VECTOR; vector < IDT_VECTORS; vector++)
		if (tl->at.idt[vector] == pc)
			return true;
	return false;
}

static bool enters_instrumentation(struct timeline *tl, uint64_t from, uint64_t to)
{
	const struct symbol *function = symtab_symbol_at(tl->symtab, to);

	return function && function->address == to &&
	       code_kind_at(tl->symtab, to) != CODE_ORDINARY &&
	       code_kind_at(tl->symtab, from) == CODE_ORDINARY;
}

struct sr_error *advance_step(struct timeline *tl, const GArray *traps, const struct goal *goal,
			      struct stop *ret)
{
	struct replayer *r = tl->live;
	struct goal back = { .limit = goal->limit, .disturbed = goal->disturbed };
	const uint64_t *reg = r->cpu.reg;

	for (;;) {
		const uint64_t icount = r->cpu.icount, pc = reg[REG_PC];
		uint64_t frame[4]; // what the CPU pushes for an interrupt: pc, cs, flags and sp

		*ret = (struct stop){ icount < goal->limit ? STOP_ARRIVED : STOP_END };
		if (ret->reason == STOP_END)
			return NULL;
		SR_TRY(replayer_arm(r, traps));
		SR_TRY(replayer_step(r));
		if (hit_watchpoint(tl, ret))
			return NULL;
		if (enters_instrumentation(tl, pc, reg[REG_PC])) {
			SR_TRY(replayer_read(r, reg[REG_SP], &back.pc, sizeof(back.pc)));
			back.sp = reg[REG_SP] + sizeof(back.pc);
			return advance_to(tl, traps, &back, ret);
		}
		if (!is_interrupt_entry(tl, reg[REG_PC]))
			return NULL;

		bool executed = r->cpu.icount != icount; // a hlt, which only an interrupt ends

		SR_TRY(replayer_read(r, reg[REG_SP], frame, sizeof(frame)));
		back.pc = frame[0];
		back.sp = frame[3];
		SR_TRY(advance_to(tl, traps, &back, ret));
		if (executed || ret->reason != STOP_ARRIVED)
			return NULL;
	}
}

struct sr_error *advance_to_event(struct timeline *tl, uint32_t index, uint64_t limit,
				  struct stop *ret)
{
	const struct sect_event *event = &tl->run->events[index];
	struct regs out;

	SR_TRY(advance_to(tl, NULL, &(struct goal){ .event = &index, .limit = limit }, ret));
	// After these, the way out of the hook can be as long as the report or the wait.
	if (ret->reason != STOP_ARRIVED || event->kind == SECT_REPORT || event->kind == SECT_SPIN ||
	    !view_leave_hook(tl, &out))
		return NULL;

	const struct goal leave = { out.value[REG_PC], out.value[REG_SP], .limit = limit };

	return advance_to(tl, NULL, &leave, ret);
}
