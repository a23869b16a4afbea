// SPDX-License-Identifier: GPL-2.0-or-later
// The machinery under every call: the allocators, the scheduler, RCU and the locks themselves.
//
// The search takes each of their operations as one indivisible step, and assumes that they are
// correct. Their accesses to their own state are no conflicts, and no thread is parked inside them:
// which path they take depends on all that the guest has run before.
#pragma once

#include "run/run.h"

struct symtab;

typedef struct internals internals;

/** Without a symtab, nothing is internal. Answers are remembered from run to run. */
struct internals *internals_create(struct symtab *st);
void internals_destroy(struct internals *internals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(internals, internals_destroy)

/** @internals may be NULL. The free of an object is never internal. */
bool event_is_internal(struct internals *internals, const struct run *run,
		       const struct sect_event *event);
/** Whether @event is in the code that queues and runs work items, timers and completions. */
bool event_is_dispatching(struct internals *internals, const struct sect_event *event);
/** Whether @event is an atomic read-modify-write, such as atomic_inc(). */
bool event_is_atomic_update(struct internals *internals, const struct sect_event *event);

/** Whether @event adds to a count or subtracts from it, atomically. */
bool event_steps_count(struct internals *internals, const struct sect_event *event);

/** The instruction and its callers: the same for the same code in every run on one kernel. */
static inline uint64_t event_site(const struct run *run, const struct sect_event *event)
{
	return run->stacks[event->stack].hash * 31 + ((uint64_t)event->kind << 32 | event->pc);
}
/** Whether it steps a count and leaves it above one, so that no such step before it could reach
 * zero. */
bool event_leaves_high_count(struct internals *internals, const struct sect_event *event);
