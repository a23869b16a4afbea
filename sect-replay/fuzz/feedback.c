// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/syscall.h>

#include "analysis/backtrack.h"
#include "analysis/missing.h"
#include "fuzz/rng.h"
#include "fuzz/feedback.h"
#include "syz/code.h"
#include "syz/type.h"

// The first thread only sets up and watches. The interpreter's own closing of descriptors is left
// out too, so that a program earns the code that releases an object only by a call that can race.
static bool is_program_call(const struct run *run, const struct sect_call *call)
{
	return call->thread && call->thread != SECT_NO_THREAD &&
	       !(call->flags & SECT_CALL_UNTRACED) &&
	       run->threads[call->thread].kind == SECT_THREAD_TASK && call->nr != SYS_close_range;
}

bool feedback_holds_pointer(const struct sect_event *event)
{
	// An empty list points to itself.
	return event->flags & SECT_HAS_VALUE && event->value >= LOWEST_KERNEL_ADDRESS &&
	       event->value < SECT_TEXT_BASE && event->addr - event->value > sizeof(uint64_t);
}

uint32_t feedback_place(const struct run *run, const struct sect_event *event)
{
	const struct sect_stack *stack = &run->stacks[event->stack];
	uint32_t place = stack->depth ? KEY(event->pc, stack->frames[0]) : event->pc;

	return event->kind == SECT_READ && feedback_holds_pointer(event) ? ~place : place;
}

static bool could_be(const struct sect_call *made, const struct syz_code *code,
		     const struct code_call *call)
{
	if (call->nr >= CODE_OPEN_DEV)
		return streq(call_name(made->nr), call->nr == CODE_CLONE ? "clone" : "open");
	if (made->nr != call->nr)
		return false;
	syz_code_each_op(op, code, call) if (op->kind == CODE_ARG && !op->slot &&
					     made->args[op->where] != op->value) return false;
	return true;
}

unsigned *feedback_match_calls(const struct run *run, const struct syz_prog *prog,
			       const struct program *program)
{
	// What syz-prog2c wrote has no bytecode, and its calls are known by their numbers alone.
	bool lowered = program->kind == PROGRAM_SYZ;
	const struct guest_file *file = lowered ? program->files->pdata[0] : NULL;
	struct syz_code code = lowered ? syz_code_view(file->data) : (struct syz_code){ 0 };
	g_autofree bool *taken = g_new0(bool, prog->calls->len);
	unsigned *indexes = g_new(unsigned, run->n_calls + 1);

	for (size_t i = 0; i < run->n_calls; i++) {
		indexes[i] = NOT_IN_PROGRAM;
		if (!is_program_call(run, &run->calls[i]))
			continue;
		for (unsigned j = 0; j < prog->calls->len; j++) {
			if (!taken[j] &&
			    (lowered ? could_be(&run->calls[i], &code, &code.calls[j])
				     : run->calls[i].nr ==
					       syz_call_number(syz_prog_call(prog, j)->name))) {
				taken[j] = true;
				indexes[i] = j;
				break;
			}
		}
	}
	return indexes;
}

GArray *feedback_signs(const struct run *run)
{
	g_autofree uint32_t *last_pc = g_new0(uint32_t, run->n_calls + 1);
	GArray *signs = g_array_new(false, false, sizeof(struct sign));

	for (const struct sect_event *e = run->events; e < run->events + run->n_events; e++) {
		if (e->call == SECT_NO_CALL || !is_program_call(run, &run->calls[e->call]) ||
		    e->flags & SECT_PER_CPU || (e->kind > SECT_LOCK && e->kind != SECT_LEAVE))
			continue;

		uint64_t to =
			e->kind == SECT_LEAVE ? (uint64_t)call_errno(&run->calls[e->call]) : e->pc;

		g_array_append_vals(signs, &(struct sign){ KEY(last_pc[e->call], to), e->call }, 1);
		last_pc[e->call] = e->pc;
	}
	return signs;
}

unsigned feedback_edges(struct tally *edges, const struct run *run)
{
	g_autoptr(GArray) signs = feedback_signs(run);
	unsigned new = 0;

	array_each(struct sign, sign, signs)
		new += !tally_add(edges, sign->key, 1);
	return new;
}

bool feedback_is_in_program(const struct run *run, const struct sect_event *event)
{
	return event->call != SECT_NO_CALL && is_program_call(run, &run->calls[event->call]);
}

static bool in_callback(const struct run *run, const struct sect_event *event)
{
	return event->call != SECT_NO_CALL && run->threads[event->thread].kind != SECT_THREAD_TASK;
}

uint32_t feedback_race_start(const struct run *run, const struct syz_prog *prog,
			     const struct program *program)
{
	g_autofree unsigned *indexes = feedback_match_calls(run, prog, program);
	unsigned lead = 0;

	while (lead < prog->calls->len && !syz_prog_call(prog, lead)->async)
		lead++;
	for (size_t i = 0; i < run->n_calls; i++)
		if (indexes[i] != NOT_IN_PROGRAM && indexes[i] >= lead)
			return run->calls[i].begin;
	return 0;
}

GArray *feedback_backtracks(const struct run *run, const struct order *order,
			    struct internals *internals, uint32_t from)
{
	GArray *all = backtracks_find(run, order, internals);
	unsigned kept = 0;

	array_each(struct backtrack, backtrack, all) {
		const struct sect_event *a = &run->events[backtrack->conflict.first];
		const struct sect_event *b = &run->events[backtrack->conflict.second];
		unsigned calls = feedback_is_in_program(run, a) + feedback_is_in_program(run, b);

		// Two calls of one thread get their turn when pairing makes one of them async.
		if (backtrack->conflict.first >= from && backtrack->reach != REACH_ORDERED &&
		    !backtrack->blocks && !(backtrack->conflict.flags & CONFLICT_SAME_THREAD) &&
		    (calls == 2 || (calls && (in_callback(run, a) || in_callback(run, b)))))
			g_array_index(all, struct backtrack, kept++) = *backtrack;
	}
	return g_array_set_size(all, kept);
}

uint32_t *feedback_previous_conflicts(const struct run *run, const GArray *backtracks)
{
	uint32_t *previous = g_new0(uint32_t, run->n_events + 1);
	g_autofree uint32_t *latest = g_new0(uint32_t, run->n_calls + 1);

	array_each(struct backtrack, backtrack, backtracks)
		previous[backtrack->conflict.first] = previous[backtrack->conflict.second] = 1;
	for (uint32_t i = 0; i < run->n_events; i++) {
		if (previous[i]) {
			previous[i] = latest[run->events[i].call];
			latest[run->events[i].call] = i + 1;
		}
	}
	return previous;
}

uint64_t feedback_order(uint32_t first, uint32_t second, uint32_t interrupted_after)
{
	return KEY(first, second, interrupted_after);
}

unsigned feedback_orders(struct tally *orders, const struct run *run, const GArray *backtracks)
{
	g_autofree uint32_t *previous = feedback_previous_conflicts(run, backtracks);
	unsigned new = 0;

	array_each(struct backtrack, backtrack, backtracks) {
		const struct conflict *conflict = &backtrack->conflict;
		uint32_t before = previous[conflict->second];
		bool interrupted = before && before <= conflict->first;

		new += !tally_add(
			orders,
			feedback_order(feedback_place(run, &run->events[conflict->first]),
				       feedback_place(run, &run->events[conflict->second]),
				       interrupted ? run->events[before - 1].pc : 0),
			1);
	}
	return new;
}
