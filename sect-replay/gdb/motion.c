// SPDX-License-Identifier: GPL-2.0-or-later
// Motions as a whole: gdb's steps and continues, and jumps to an event or to the failure.
#include "gdb/timeline_private.h"

#define INTERRUPT_SLACK 100000 // how far to go on after Ctrl-C, for a place outside the hook

static void drop_deferred(struct timeline *tl)
{
	g_clear_pointer(&tl->deferred.moment, g_free);
	tl->has_deferred = false;
}

// Forwards, the failure stops a run once, and then the end does.
static uint64_t next_limit(const struct timeline *tl, uint64_t icount)
{
	bool before_failure = tl->failure && icount < tl->failure->cpu.icount;

	return before_failure ? tl->failure->cpu.icount : tl->recording->end_icount;
}

static struct sr_error *step_forwards(struct timeline *tl, const struct motion *motion,
				      uint64_t limit, struct stop *ret)
{
	g_autoptr(GArray) traps = g_array_copy((GArray *)motion->traps);
	enum view_kind kind;
	struct unwound view;

	SR_TRY(view_thread(tl, motion->thread, &kind, &view));
	if (kind == VIEW_NONE)
		return advance_to(tl, traps, &(struct goal){ .limit = limit }, ret);

	const struct goal goal = { view.regs.value[REG_PC], view.regs.value[REG_SP],
				   .limit = limit };

	// gdb has taken out the breakpoint that it is stepping over, but other threads do run.
	if (motion->alone && !traps_break_at(traps, goal.pc))
		g_array_append_vals(traps, &(struct trap){ TRAP_BREAK, goal.pc, 1 }, 1);
	if (kind == VIEW_UNWOUND) {
		SR_TRY(advance_to(tl, traps, &goal, ret));
		if (ret->reason != STOP_ARRIVED)
			return NULL;
	}
	return advance_step(tl, traps, &goal, ret);
}

// Ctrl-C nearly always lands in the hook. The next event is a better place, if it is near.
static struct sr_error *come_to_rest(struct timeline *tl, uint64_t limit)
{
	const struct canceller canceller = tl->canceller;
	uint32_t next = tl->live->shm->status.n_events;
	struct stop stop;

	if (next >= tl->run->n_events)
		return NULL;
	tl->canceller = (struct canceller){ 0 };

	struct sr_error *err = advance_to_event(
		tl, next, MIN(limit, tl->live->cpu.icount + INTERRUPT_SLACK), &stop);

	tl->canceller = canceller;
	// The limit, like a pause, can fall on a halted CPU.
	return err || stop.reason == STOP_ARRIVED || tl->live->cpu.icount >= limit
		       ? err
		       : replayer_step(tl->live);
}

static struct sr_error *move_forwards(struct timeline *tl, const struct motion *motion,
				      struct stop *ret)
{
	const uint64_t limit = next_limit(tl, tl->cursor.cpu.icount);

	SR_TRY(timeline_settle(tl));

	g_autoptr(sr_error) err =
		motion->step ? step_forwards(tl, motion, limit, ret)
			     : advance_to(tl, motion->traps, &(struct goal){ .limit = limit }, ret);

	if (err && err->code != SR_ERR_INTERRUPTED)
		return g_steal_pointer(&err);
	if (err) {
		*ret = (struct stop){ STOP_INTERRUPTED };
		SR_TRY(come_to_rest(tl, limit));
	}
	SR_TRY(timeline_capture(tl, &tl->cursor));
	if (tl->cursor.cpu.icount >= tl->recording->end_icount)
		SR_TRY(recording_check(tl->recording, tl->live));
	else if (tl->cursor.cpu.icount >= limit)
		*ret = (struct stop){ STOP_FAILURE };
	if (motion->alone && tl->cursor.thread != motion->thread &&
	    (ret->reason == STOP_TRAP || ret->reason == STOP_FREE || ret->reason == STOP_FAILURE)) {
		tl->deferred = (struct trap_hit){ .stop = *ret };
		tl->has_deferred = true;
		tl->deferred_reverse = false;
		*ret = (struct stop){ STOP_ARRIVED };
	}
	return NULL;
}

static bool resumes_deferred(const struct timeline *tl, const struct motion *motion)
{
	const struct stop *stop = &tl->deferred.stop;

	return tl->has_deferred && tl->deferred_reverse == motion->reverse && !motion->alone &&
	       (stop->reason == STOP_FAILURE || traps_find(motion->traps, &stop->trap));
}

static struct sr_error *move(struct timeline *tl, const struct motion *motion, struct stop *ret)
{
	if (!resumes_deferred(tl, motion)) {
		drop_deferred(tl);
		return motion->reverse ? rewind_move(tl, motion, ret)
				       : move_forwards(tl, motion, ret);
	}
	*ret = tl->deferred.stop;
	if (motion->reverse)
		SR_TRY(rewind_to_hit(tl, &tl->deferred, ret));
	drop_deferred(tl);
	return NULL;
}

struct sr_error *timeline_move(struct timeline *tl, const struct motion *motion, struct stop *ret)
{
	g_autoptr(sr_error) err = move(tl, motion, ret);

	if (err && err->code != SR_ERR_INTERRUPTED)
		return g_steal_pointer(&err);
	if (err)
		*ret = (struct stop){ STOP_INTERRUPTED };
	if (ret->reason == STOP_TRAP && !trap_is_watch(&ret->trap))
		tl->breakpoint_icount = tl->cursor.cpu.icount;
	ret->thread = motion->alone ? motion->thread : tl->cursor.thread;
	timeline_park_spares(tl, tl->cursor.cpu.icount);
	return NULL;
}

// On from the hook's note of a system call to its handler, which is where the user's code begins.
static struct sr_error *enter_handler(struct timeline *tl, const struct sect_event *event)
{
	if (event->kind != SECT_ENTER || event->call == SECT_NO_CALL)
		return NULL;

	g_autofree char *name =
		g_strconcat("__x64_sys_", call_name(tl->run->calls[event->call].nr), NULL);
	const struct cpu_state here = tl->live->cpu;
	struct stop stop;
	const struct goal goal = {
		.pc = code_address(tl->symtab, name),
		.event = &(uint32_t){ event - tl->run->events + 1 },
		.limit = next_limit(tl, here.icount),
	};

	if (!goal.pc)
		return NULL;
	SR_TRY(advance_to(tl, NULL, &goal, &stop));
	return tl->live->cpu.reg[REG_PC] == goal.pc
		       ? NULL
		       : timeline_seek(tl, here.icount, here.reg[REG_PC]);
}

// KASAN's memcpy() and memset() do the work as well, so it is over by the time they return.
static bool is_bulk_access(struct timeline *tl, const struct sect_event *event)
{
	const char *callee = event->pc ? symtab_callee(tl->symtab, text_address(event->pc)) : NULL;

	return event->kind <= SECT_WRITE && callee && strstr(callee, "mem");
}

static struct sr_error *reach_event(struct timeline *tl, uint32_t index)
{
	// The check of a bad access never returns: it becomes the failure.
	bool before_failure = tl->failure && index < tl->failure->n_events;
	uint64_t limit = before_failure ? tl->failure->cpu.icount : tl->recording->end_icount;
	struct stop stop;

	SR_TRY(timeline_rewind(tl, UINT64_MAX, index));
	if (is_bulk_access(tl, &tl->run->events[index]))
		SR_TRY(advance_to(tl, NULL, &(struct goal){ .event = &index, .limit = limit },
				  &stop));
	else
		SR_TRY(advance_to_event(tl, index, limit, &stop));
	if (tl->live->shm->status.n_events <= index)
		return sr_error_new(SR_ERR_INCONCLUSIVE,
				    "the debugged run did not come to event %u", index);
	return enter_handler(tl, &tl->run->events[index]);
}

struct sr_error *timeline_goto_event(struct timeline *tl, size_t index)
{
	drop_deferred(tl);
	SR_TRY(reach_event(tl, index));
	SR_TRY(timeline_capture(tl, &tl->cursor));
	timeline_park_spares(tl, tl->cursor.cpu.icount);
	return NULL;
}

struct sr_error *timeline_goto_failure(struct timeline *tl)
{
	drop_deferred(tl);
	if (tl->failure) {
		tl->cursor = *tl->failure;
	} else {
		SR_TRY(timeline_seek(tl, tl->recording->end_icount, 0));
		SR_TRY(timeline_capture(tl, &tl->cursor));
		SR_TRY(recording_check(tl->recording, tl->live));
	}
	timeline_park_spares(tl, tl->cursor.cpu.icount);
	return NULL;
}
