// SPDX-License-Identifier: GPL-2.0-or-later
// Places and states in a run's log that a person asks for. The run has at least one event.
#pragma once

#include "run/run.h"

/** The entry to the first racing call: the one that is preempted first, or else that fails. */
size_t landmark_start(const struct run *run);
/** The event to show for the failure: the last thing that the failing thread did. */
size_t landmark_crash(const struct run *run);

/** The first event after @sw, or the last of the run. */
size_t landmark_after_switch(const struct run *run, const struct sect_switch *sw);
/** The number, from 1, that `show` gives @sw; 0 if it follows from the default order. */
unsigned landmark_switch_number(const struct run *run, const struct sect_switch *sw);

enum thread_state {
	THREAD_UNBORN,
	THREAD_READY, // it has not run yet
	THREAD_RUNNING,
	THREAD_PARKED,
	THREAD_BLOCKED,
	THREAD_FROZEN, // with its CPU
	THREAD_SPINNING, // on its CPU, until the other lets it go on
	THREAD_INTERRUPTED, // by a softirq or a hardirq
	THREAD_IDLE, // a softirq or hardirq, between handlers
	THREAD_ENDED,
};

const char *thread_state_name(enum thread_state state);

/** The state of @thread at event @at. *@place is set to where it stands, or to NULL. */
enum thread_state landmark_thread(const struct run *run, unsigned thread, size_t at,
				  const struct sect_event **place);
/** The last event of @thread among the first @n_events, or NULL. */
const struct sect_event *landmark_last_event(const struct run *run, unsigned thread,
					     size_t n_events);

/** Whether the access @event touches any of @size bytes at @addr. */
static inline bool event_touches(const struct sect_event *event, uint64_t addr, uint64_t size)
{
	return event_is_access(event) &&
	       (event->addr >= addr ? event->addr - addr < size : addr - event->addr < event->size);
}
