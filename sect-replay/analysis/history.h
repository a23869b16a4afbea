// SPDX-License-Identifier: GPL-2.0-or-later
// What led to one event of a log, and what came of it. Each @event is one of @run's events.
#pragma once

#include "run/run.h"

// A work item or a timer is no larger than this, even with lockdep.
#define MAX_CALLBACK_BYTES 256

static inline bool events_share_call(const struct sect_event *a, const struct sect_event *b)
{
	return a->thread == b->thread && a->call == b->call;
}

static inline bool event_has_value(const struct sect_event *event, uint64_t value)
{
	return event->flags & SECT_HAS_VALUE && event->value == value;
}

/** The last write to any byte of the access @event since that memory was allocated; or NULL. */
const struct sect_event *history_last_write(const struct run *run, const struct sect_event *event);

/** The read from which the faulting access @fault got its address, as far as values tell; or NULL.
 */
const struct sect_event *history_source(const struct run *run, const struct sect_event *fault);

/** The next event of @event's thread, or NULL. */
const struct sect_event *history_next(const struct run *run, const struct sect_event *event);

/** The SECT_WAKE that ends the sleep @block. NULL if it timed out, or never ended. */
const struct sect_event *history_wake(const struct run *run, const struct sect_event *block);

/** The SECT_LOCK for whose sake a thread makes the SECT_BLOCK @block; else @block itself. */
const struct sect_event *history_request(const struct run *run, const struct sect_event *block);

/** The last SECT_QUEUE of the work item, timer or RCU callback that @event is in; or NULL. */
const struct sect_event *history_queue(const struct run *run, const struct sect_event *event);

/** Whether @call runs the callback that @queue defers, for the same object. */
bool call_answers(const struct sect_call *call, const struct sect_event *queue);

/** How many earlier calls ran the same timer or RCU callback as @call, for the same object. */
unsigned history_earlier_firings(const struct run *run, uint32_t call);
