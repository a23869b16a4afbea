// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/wait.h"

#include "analysis/history.h"
#include "analysis/subject.h"

// A flush is ended by a barrier, which the same kworker runs as a work item of its own.
static bool is_same_task(const struct run *run, unsigned a, unsigned b)
{
	return a == b || (run->threads[a].task && run->threads[a].task == run->threads[b].task);
}

const struct sect_event *wait_for_event(const struct run *run, const struct sect_call *call,
					const struct sect_event *event)
{
	const struct sect_event *block = NULL;

	for (const struct sect_event *own = run->events; own < event; own++) {
		if (own->thread == call->thread)
			block = own;
	}
	if (!block || block->kind != SECT_BLOCK || block->call != call - run->calls)
		return NULL;

	const struct sect_event *wake = history_wake(run, block);

	return wake && wake > event && is_same_task(run, wake->thread, event->thread) ? block
										      : NULL;
}

char *wait_place(struct symtab *st, const struct run *run, const struct sect_event *block)
{
	const struct source_frame *frame = subject_frame(st, run, block);
	g_autoptr(GArray) stack = describe_stack(st, run, block);
	const struct source_frame *frames = (void *)stack->data;
	unsigned at = 1;

	while (frame && at < stack->len && !frames_are_same(&frames[at], frame))
		at++;
	// Code that calls the scheduler itself is a lock of some sort, which is known by its entry.
	if (at < stack->len && strstr(frames[at - 1].function, "schedule")) {
		unsigned outside = at;

		while (outside < stack->len && !g_strcmp0(frames[outside].file, frame->file))
			outside++;
		if (outside < stack->len && g_str_has_suffix(frames[outside].file ?: "", ".c") &&
		    !frame_is_entry(&frames[outside]))
			at = outside;
	}
	if (frame && at < stack->len)
		return g_strdup_printf("%s(), called by %s(),", frames[at - 1].function,
				       frames[at].function);
	return frame ? g_strconcat(frame->function, "()", NULL) : describe_place(st, run, block);
}

// The last event of the first call that answers @queue; NULL if none does.
static const struct sect_event *end_of_answer(const struct run *run, const struct sect_event *queue,
					      bool *ran)
{
	const struct sect_event *last = NULL;
	size_t call = 0;

	while (call < run->n_calls && !(call_answers(&run->calls[call], queue) &&
					run->calls[call].begin > queue - run->events))
		call++;
	*ran = call < run->n_calls;
	for (size_t i = queue - run->events; *ran && i < run->n_events; i++) {
		if (run->events[i].call == call && event_is_access(&run->events[i]))
			last = &run->events[i];
	}
	return last;
}

// Whether the item of @queue is written, before @freed, under one of the functions that take back a
// work item or a timer. The log has no event for that.
static bool is_cancelled(struct symtab *st, const struct run *run, const struct sect_event *queue,
			 const struct sect_event *freed)
{
	for (const struct sect_event *event = queue; event < freed; event++) {
		if (event->kind != SECT_WRITE || event->addr - queue->addr >= MAX_CALLBACK_BYTES)
			continue;

		g_autoptr(GArray) stack = describe_stack(st, run, event);

		array_each(const struct source_frame, frame, stack) {
			if (g_regex_match_simple(
				    "^_*(cancel_work|hrtimer_try_to_cancel|timer_delete|"
				    "try_to_del_timer|del_timer)",
				    frame->function, G_REGEX_RAW, 0))
				return true;
		}
	}
	return false;
}

static unsigned fate_of(struct symtab *st, const struct run *run, const struct sect_event *queue)
{
	const struct sect_event *freed = event_release(run, queue);
	bool ran;
	const struct sect_event *last = end_of_answer(run, queue, &ran);

	if (!freed || freed < queue || (ran && !last))
		return 0;
	if (!ran)
		return is_cancelled(st, run, queue, freed) ? CALLBACK_CANCELLED : CALLBACK_PENDING;
	if (last > freed)
		return events_share_call(last, freed) ? 0 : CALLBACK_OUTLIVES;
	return freed->call != SECT_NO_CALL && wait_for_event(run, &run->calls[freed->call], last)
		       ? CALLBACK_AWAITED
		       : 0;
}

unsigned callback_fates(struct symtab *st, const struct run *run, const char *callback)
{
	unsigned fates = 0;

	for (const struct sect_event *event = run->events; event < run->events + run->n_events;
	     event++) {
		g_autofree char *name =
			event->kind == SECT_QUEUE ? describe_callback(st, event) : NULL;

		if (name && streq(name, callback))
			fates |= fate_of(st, run, event);
	}
	return fates;
}
