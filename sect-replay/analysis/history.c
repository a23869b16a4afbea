// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/history.h"

#include "analysis/window.h"

#define MAX_OBJECT_BYTES (16 << 10)

const struct sect_event *history_last_write(const struct run *run, const struct sect_event *event)
{
	for (size_t i = event - run->events; i--;) {
		const struct sect_event *other = &run->events[i];

		if (other->kind == SECT_ALLOC && event->addr - other->addr < other->size)
			break;
		if (other->kind == SECT_WRITE && events_conflict(other, event))
			return other;
	}
	return NULL;
}

const struct sect_event *history_source(const struct run *run, const struct sect_event *fault)
{
	for (size_t i = fault - run->events; i--;) {
		const struct sect_event *read = &run->events[i];

		if (read->kind == SECT_READ && events_share_call(read, fault) &&
		    read->size == sizeof(uint64_t) && read->flags & SECT_HAS_VALUE &&
		    fault->addr - read->value < MAX_OBJECT_BYTES)
			return read;
	}
	return NULL;
}

const struct sect_event *history_next(const struct run *run, const struct sect_event *event)
{
	size_t next = thread_next_event(run, event->thread, event - run->events + 1);

	return next < run->n_events ? &run->events[next] : NULL;
}

const struct sect_event *history_wake(const struct run *run, const struct sect_event *block)
{
	size_t at = block - run->events;
	size_t end = thread_next_event(run, block->thread, at + 1);

	// A thread that goes on in an untraced call logs nothing, but a switch shows that it ran.
	for (size_t i = 0; i < run->n_switches; i++) {
		if (run->switches[i].to == block->thread && run->switches[i].index > at)
			end = MIN(end, run->switches[i].index);
	}
	while (++at < end) {
		if (run->events[at].kind == SECT_WAKE && run->events[at].value == block->thread)
			return &run->events[at];
	}
	return NULL;
}

const struct sect_event *history_request(const struct run *run, const struct sect_event *block)
{
	for (size_t i = block - run->events; block->addr && i--;) {
		const struct sect_event *event = &run->events[i];

		if (event->thread == block->thread && event->kind == SECT_LOCK &&
		    event->addr == block->addr)
			return event;
	}
	return block;
}

static bool is_deferred(const struct sect_call *call)
{
	return call->args[2] && (call->nr == SECT_CALL_WORK || call->nr == SECT_CALL_SOFTIRQ ||
				 call->nr == SECT_CALL_HRTIMER);
}

static uint64_t callback_of(const struct sect_call *call)
{
	return call->args[call->nr == SECT_CALL_SOFTIRQ];
}

bool call_answers(const struct sect_call *call, const struct sect_event *queue)
{
	return queue->kind == SECT_QUEUE && is_deferred(call) && call->args[2] == queue->addr &&
	       callback_of(call) == queue->value;
}

const struct sect_event *history_queue(const struct run *run, const struct sect_event *event)
{
	if (event->call >= run->n_calls)
		return NULL;

	const struct sect_call *call = &run->calls[event->call];

	for (size_t i = is_deferred(call) ? MIN(call->begin, run->n_events) : 0; i--;) {
		if (call_answers(call, &run->events[i]))
			return &run->events[i];
	}
	return NULL;
}

unsigned history_earlier_firings(const struct run *run, uint32_t call)
{
	const struct sect_call *own = call < run->n_calls ? &run->calls[call] : NULL;
	unsigned count = 0;

	if (!own || !is_deferred(own) || own->nr == SECT_CALL_WORK)
		return 0;
	for (const struct sect_call *other = run->calls; other < own; other++)
		count += other->nr == own->nr && other->args[2] == own->args[2] &&
			 callback_of(other) == callback_of(own);
	return count;
}
