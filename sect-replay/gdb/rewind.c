// SPDX-License-Identifier: GPL-2.0-or-later
// Moving backwards.
//
// gdb makes a reverse-next out of dozens of reverse steps, and each would cost a new QEMU. So the
// first one replays the last stretch of the thread step by step, and leaves a trail for the rest.
#include "gdb/timeline_private.h"

#define TRAIL_EVENTS 8 // a trail starts this many of its thread's events back
#define TRAIL_STEPS 600 // unless those are further apart than this
#define TRAIL_INSTRUCTIONS 120 // and then this far back, wherever that is

struct footprint {
	struct moment moment;
	bool disturbed; // an interrupt or another task came between the one before and this
};

GArray *trail_new(void)
{
	return g_array_new(FALSE, FALSE, sizeof(struct footprint));
}

// The footprint of @moment, if it has another before it; or NULL.
static const struct footprint *on_trail(const struct timeline *tl, const struct moment *moment)
{
	for (unsigned i = tl->trail->len; i-- > 1;) {
		const struct footprint *print = &g_array_index(tl->trail, struct footprint, i);

		if (cpu_state_same(&print->moment.cpu, &moment->cpu))
			return print;
	}
	return NULL;
}

static struct sr_error *leave_footprint(struct timeline *tl, bool disturbed)
{
	struct footprint print = { .disturbed = disturbed };

	SR_TRY(timeline_capture(tl, &print.moment));
	g_array_append_val(tl->trail, print);
	return NULL;
}

// Step from where the live replayer is, until @end or for TRAIL_STEPS. The trail does not reach
// @end if that lies within a step.
static struct sr_error *lay_trail(struct timeline *tl, const struct moment *end)
{
	struct stop stop = { STOP_ARRIVED };
	bool disturbed = false;
	const struct goal goal = { .limit = end->cpu.icount + 1, .disturbed = &disturbed };

	g_array_set_size(tl->trail, 0);
	while (stop.reason == STOP_ARRIVED && tl->live->cpu.icount <= end->cpu.icount) {
		SR_TRY(leave_footprint(tl, disturbed));
		if (tl->trail->len > TRAIL_STEPS || cpu_state_same(&tl->live->cpu, &end->cpu))
			break;
		disturbed = false;
		SR_TRY(advance_step(tl, NULL, &goal, &stop));
	}
	return NULL;
}

// As lay_trail(), but through everything.
static struct sr_error *lay_raw_trail(struct timeline *tl, const struct moment *end)
{
	SR_TRY(timeline_seek(tl, end->cpu.icount - MIN(end->cpu.icount, TRAIL_INSTRUCTIONS), 0));
	g_array_set_size(tl->trail, 0);
	while (tl->live->cpu.icount <= end->cpu.icount) {
		SR_TRY(leave_footprint(tl, false));
		if (cpu_state_same(&tl->live->cpu, &end->cpu))
			break;
		SR_TRY(replayer_step(tl->live));
	}
	return NULL;
}

// The event at which to start a trail to @end, or NO_EVENT if the log has none near it.
static uint32_t trailhead(const struct run *run, const struct moment *end)
{
	uint32_t found = NO_EVENT;
	unsigned count = 0;

	for (uint32_t i = end->n_events; i-- && count < TRAIL_EVENTS;) {
		const struct sect_event *event = &run->events[i];

		if (event->thread != end->thread)
			continue;
		if (event->kind == SECT_LEAVE || event->kind == SECT_EXIT ||
		    event->kind == SECT_REPORT || event->kind == SECT_SPIN ||
		    (count && event->call != run->events[found].call))
			break;
		found = i;
		count++;
	}
	return count > 1 ? found : NO_EVENT;
}

static struct sr_error *find_trail(struct timeline *tl, const struct moment *end)
{
	uint32_t event = trailhead(tl->run, end);

	if (event != NO_EVENT) {
		struct stop stop;

		SR_TRY(timeline_rewind(tl, end->cpu.icount - 1, event));
		SR_TRY(advance_to_event(tl, event, end->cpu.icount, &stop));
		if (stop.reason == STOP_ARRIVED)
			SR_TRY(lay_trail(tl, end));
	}
	return on_trail(tl, end) ? NULL : lay_raw_trail(tl, end);
}

// Replace @moment with the last one before it that has @pc and @sp, if there is one.
static struct sr_error *last_visit(struct timeline *tl, uint64_t pc, uint64_t sp,
				   struct moment *moment, bool *found)
{
	g_autoptr(GArray) traps = g_array_new(FALSE, FALSE, sizeof(struct trap));
	const struct trap trap = { TRAP_BREAK, pc, 1 };
	const struct trap_hit *hit;

	g_array_append_val(traps, trap);
	for (uint64_t before = moment->cpu.icount;; before = hit->icount) {
		SR_TRY(hit_scan_last_hit(tl, traps, 0, before, &hit));
		*found = hit;
		if (!hit)
			return NULL;
		if (moment_sp(hit->moment) == sp) {
			*moment = *hit->moment;
			return NULL;
		}
	}
}

// As last_visit(), for the direct call that returns to @pc and @sp.
static struct sr_error *last_call(struct timeline *tl, uint64_t pc, uint64_t sp,
				  struct moment *moment, bool *found)
{
	uint64_t call = unwind_call_site(&tl->unwinder, pc);

	*found = false;
	return call ? last_visit(tl, call, sp, moment, found) : NULL;
}

static bool leaves_instrumentation(struct timeline *tl, const struct moment *from,
				   const struct moment *to)
{
	return moment_sp(from) + sizeof(uint64_t) == moment_sp(to) &&
	       code_kind_at(tl->symtab, moment_pc(from)) != CODE_ORDINARY &&
	       code_kind_at(tl->symtab, moment_pc(to)) == CODE_ORDINARY;
}

// Replace @moment, whose registers are the CPU's own, with the one a step earlier.
static struct sr_error *step_back_live(struct timeline *tl, struct moment *moment, bool *disturbed)
{
	if (!on_trail(tl, moment))
		SR_TRY(find_trail(tl, moment));

	const struct footprint *print = on_trail(tl, moment);
	bool found = false;

	if (!print)
		return sr_error_new(SR_ERR_SYSTEM,
				    "a second replay did not come to instruction %" PRIu64,
				    moment->cpu.icount);
	if (leaves_instrumentation(tl, &print[-1].moment, moment))
		SR_TRY(last_call(tl, moment_pc(moment), moment_sp(moment), moment, &found));
	if (!found)
		*moment = print[-1].moment;
	*disturbed |= found || print->disturbed;
	return NULL;
}

// The moment one step of @thread before the cursor. It is the cursor if there is none.
static struct sr_error *step_back(struct timeline *tl, unsigned thread, struct moment *ret,
				  bool *disturbed)
{
	enum view_kind kind;
	struct unwound view;
	bool found = true;

	SR_TRY(view_thread(tl, thread, &kind, &view));
	*ret = tl->cursor;
	*disturbed = kind != VIEW_LIVE;
	if (kind == VIEW_NONE)
		return NULL;

	uint64_t pc = view.regs.value[REG_PC], sp = view.regs.value[REG_SP];

	if (kind == VIEW_UNWOUND && !view.interrupted)
		return last_call(tl, pc, sp, ret, &found);
	if (kind == VIEW_UNWOUND)
		SR_TRY(last_visit(tl, pc, sp, ret, &found));
	return found && ret->cpu.icount ? step_back_live(tl, ret, disturbed) : NULL;
}

// gdb steps off each breakpoint that is not the one it wants, such as another thread's hit of the
// breakpoint of a reverse-next, and then goes on. A trail from there would be wasted.
static struct sr_error *step_off(struct timeline *tl, const struct motion *motion,
				 struct moment *ret, bool *done)
{
	const struct moment *cursor = &tl->cursor;

	*done = false;
	if (!motion->alone || motion->thread != cursor->thread || !cursor->cpu.icount ||
	    cursor->cpu.icount != tl->breakpoint_icount || on_trail(tl, cursor))
		return NULL;
	SR_TRY(timeline_seek(tl, cursor->cpu.icount - 1, 0));
	SR_TRY(timeline_capture(tl, ret));
	*done = !leaves_instrumentation(tl, ret, cursor);
	return NULL;
}

// The latest footprint at a breakpoint, if nothing but the thread itself ran since; or NULL.
static const struct footprint *breakpoint_on_trail(const struct timeline *tl, const GArray *traps)
{
	const struct footprint *first = (struct footprint *)(void *)tl->trail->data;

	for (const struct footprint *print = on_trail(tl, &tl->cursor);
	     print && print > first && !print->disturbed; print--)
		if (traps_break_at(traps, moment_pc(&print[-1].moment)))
			return print - 1;
	return NULL;
}

struct sr_error *rewind_to_hit(struct timeline *tl, const struct trap_hit *hit, struct stop *ret)
{
	*ret = hit->stop;
	if (hit->moment) {
		tl->cursor = *hit->moment;
		return NULL;
	}
	SR_TRY(timeline_seek(tl, hit->icount, 0));
	return timeline_capture(tl, &tl->cursor);
}

// The last hit between @target and the cursor. Breakpoints count only if that way was @disturbed.
static struct sr_error *hit_on_way(struct timeline *tl, const GArray *traps,
				   const struct moment *target, bool disturbed,
				   const struct trap_hit **ret)
{
	g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(struct trap));

	array_each(struct trap, trap, traps)
		if (disturbed || trap_is_watch(trap))
			g_array_append_val(wanted, *trap);
	SR_TRY(hit_scan_last_hit(tl, wanted, target->cpu.icount, tl->cursor.cpu.icount, ret));
	// gdb sees for itself that a step has ended at a breakpoint.
	if (*ret && (*ret)->moment && (*ret)->icount == target->cpu.icount)
		*ret = NULL;
	return NULL;
}

static struct sr_error *reverse_step(struct timeline *tl, const struct motion *motion,
				     struct stop *ret)
{
	const struct trap_hit *hit;
	struct moment target;
	bool disturbed = false, done;

	SR_TRY(step_off(tl, motion, &target, &done));
	if (!done)
		SR_TRY(step_back(tl, motion->thread, &target, &disturbed));
	if (cpu_state_same(&target.cpu, &tl->cursor.cpu)) {
		*ret = (struct stop){ STOP_BEGINNING };
		return NULL;
	}
	SR_TRY(hit_on_way(tl, motion->traps, &target, disturbed, &hit));
	if (hit && motion->alone && hit->stop.thread != motion->thread) {
		tl->deferred = *hit;
		tl->deferred.moment = hit->moment ? g_memdup2(hit->moment, sizeof(target)) : NULL;
		tl->has_deferred = tl->deferred_reverse = true;
	} else if (hit) {
		return rewind_to_hit(tl, hit, ret);
	}
	tl->cursor = target;
	*ret = (struct stop){ STOP_ARRIVED };
	return NULL;
}

static struct sr_error *reverse_continue(struct timeline *tl, const GArray *traps, struct stop *ret)
{
	const struct footprint *print = breakpoint_on_trail(tl, traps);
	bool past_failure = tl->failure && tl->cursor.cpu.icount > tl->failure->cpu.icount;
	struct moment target = { 0 };
	const struct trap_hit *hit;

	*ret = (struct stop){ STOP_BEGINNING };
	if (print) {
		target = print->moment;
		*ret = (struct stop){ STOP_TRAP,
				      .trap = *traps_break_at(traps, moment_pc(&target)) };
	} else if (past_failure) {
		target = *tl->failure;
		*ret = (struct stop){ STOP_FAILURE };
	}
	SR_TRY(hit_on_way(tl, traps, &target, !print, &hit));
	if (hit)
		return rewind_to_hit(tl, hit, ret);
	if (ret->reason == STOP_BEGINNING) {
		SR_TRY(timeline_seek(tl, 0, 0));
		SR_TRY(timeline_capture(tl, &target));
	}
	tl->cursor = target;
	return NULL;
}

struct sr_error *rewind_move(struct timeline *tl, const struct motion *motion, struct stop *ret)
{
	return motion->step ? reverse_step(tl, motion, ret)
			    : reverse_continue(tl, motion->traps, ret);
}
