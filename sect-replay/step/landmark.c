// SPDX-License-Identifier: GPL-2.0-or-later
#include "step/landmark.h"

#include "analysis/missing.h"

static uint32_t first_racing_call(const struct run *run)
{
	for (size_t i = 0; i < run->n_switches; i++)
		if (run_is_preemption(run, &run->switches[i]))
			return run->switches[i].at.call;
	return run->failed_at < run->n_events ? run->events[run->failed_at].call : SECT_NO_CALL;
}

size_t landmark_start(const struct run *run)
{
	uint32_t call = first_racing_call(run);

	for (size_t i = 0; i < run->n_events && call != SECT_NO_CALL; i++)
		if (run->events[i].call == call)
			return i;
	return 0;
}

// Closing a dead process's files fills the log, long after the call that raised the signal.
static size_t last_before_abort(const struct run *run)
{
	for (size_t i = 0; i < run->n_calls && !run->report; i++) {
		const struct sect_call *call = &run->calls[i];

		if (call_raises_abort(call))
			return MIN(call->begin, run->n_events - 1);
	}
	return run->n_events - 1;
}

size_t landmark_crash(const struct run *run)
{
	if (run->failed_at >= run->n_events)
		return last_before_abort(run);

	const struct sect_event *report = &run->events[run->failed_at];

	return run->failed_at && report[-1].thread == report->thread ? run->failed_at - 1
								     : run->failed_at;
}

size_t landmark_after_switch(const struct run *run, const struct sect_switch *sw)
{
	return MIN(sw->index, run->n_events - 1);
}

unsigned landmark_switch_number(const struct run *run, const struct sect_switch *sw)
{
	unsigned number = 0;

	for (const struct sect_switch *it = run->switches; sw->decided && it <= sw; it++)
		number += !!it->decided;
	return number;
}

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[] = {
		[THREAD_UNBORN] = "not started", [THREAD_READY] = "ready",
		[THREAD_RUNNING] = "running",    [THREAD_PARKED] = "parked",
		[THREAD_BLOCKED] = "blocked",    [THREAD_INTERRUPTED] = "interrupted",
		[THREAD_IDLE] = "idle",          [THREAD_ENDED] = "ended",
		[THREAD_FROZEN] = "frozen",      [THREAD_SPINNING] = "spinning",
	};

	return names[state];
}

const struct sect_event *landmark_last_event(const struct run *run, unsigned thread,
					     size_t n_events)
{
	while (n_events--)
		if (run->events[n_events].thread == thread)
			return &run->events[n_events];
	return NULL;
}

// The latest switch by which @thread left the CPU after its event @last (NULL if it has had none).
static const struct sect_switch *departure(const struct run *run, unsigned thread, size_t n_events,
					   const struct sect_event *last)
{
	const struct sect_switch *found = NULL;

	for (size_t i = 0; i < run->n_switches && run->switches[i].index < n_events; i++) {
		const struct sect_switch *sw = &run->switches[i];

		if (sw->at.thread == thread && (!last || sw->index > (size_t)(last - run->events)))
			found = sw;
	}
	return found;
}

enum thread_state landmark_thread(const struct run *run, unsigned thread, size_t at,
				  const struct sect_event **place)
{
	size_t n_events = at + 1;
	unsigned running = run->events[at].thread;
	const struct sect_event *last = landmark_last_event(run, thread, n_events);
	const struct sect_switch *sw = departure(run, thread, n_events, last);

	*place = NULL;
	if (thread == running) {
		*place = last;
		return THREAD_RUNNING;
	}
	if (!last && run->threads[thread].born >= n_events)
		return THREAD_UNBORN;

	bool spins = last && last->kind == SECT_BLOCK && last->flags & SECT_ATOMIC;

	if (spins || (sw && switch_is_freeze(sw))) {
		*place = sw ? &sw->at : last;
		return spins && (*place)->kind == SECT_BLOCK ? THREAD_SPINNING : THREAD_FROZEN;
	}
	if (thread_is_interrupt(&run->threads[thread]))
		return THREAD_IDLE;
	if ((last && last->kind == SECT_EXIT) || (sw && sw->reason == SECT_SWITCH_EXIT))
		return THREAD_ENDED;
	*place = sw ? &sw->at : last;
	if (!*place)
		return THREAD_READY;
	if ((*place)->kind == SECT_BLOCK)
		return THREAD_BLOCKED;
	if (thread_is_interrupt(&run->threads[running]) && !sw)
		return THREAD_INTERRUPTED;
	return THREAD_PARKED;
}
