// SPDX-License-Identifier: GPL-2.0-or-later
// Happens-before in one run: program order, thread creation, wake-ups, queued work, armed timers
// and RCU callbacks. Locks order nothing here, since another schedule can take them the other way.
#pragma once

#include "run/run.h"

#define ORDER_NO_EVENT UINT32_MAX
/** A wait with a longer timeout than this counts as one that has none. */
#define ORDER_LONGEST_TIMEOUT_MS 1900

typedef struct order order;

/** @run must outlive the result. Events are named by their indexes. */
struct order *order_create(const struct run *run);
void order_destroy(struct order *order);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(order, order_destroy)

/** Whether @b cannot happen until @a has, however much time passes. */
bool order_precedes(const struct order *order, uint32_t a, uint32_t b);
/** Whether @b cannot happen until @a has, as long as no wait times out. */
bool order_precedes_in_time(const struct order *order, uint32_t a, uint32_t b);

/** The last SECT_WAKE or SECT_QUEUE that let @event's thread get there, or ORDER_NO_EVENT. */
uint32_t order_cause(const struct order *order, uint32_t event);
/** Whether @event waited for an RCU grace period that was not over at @since. */
bool order_follows_grace_period(const struct order *order, uint32_t event, uint32_t since);
/** Whether a timeout, a timer or a work item's delay after @since may have led to @event. */
bool order_may_have_waited(const struct order *order, uint32_t event, uint32_t since);
/** Whether @event is a thread's of the program, or one of them queued or woke what makes it. */
bool order_is_programs_doing(const struct order *order, uint32_t event);

/**
 * The thread that makes @event happen. That is its own, but for a softirq that a thread raised and
 * ran in the middle of its call.
 */
unsigned order_owner(const struct order *order, uint32_t event);

/**
 * Who has to run first, just before event @position, for @thread to get the CPU: itself if it is
 * runnable, else whoever leads to its wake-up or creation. SECT_NO_THREAD if that is time.
 */
unsigned order_enabler(const struct order *order, unsigned thread, uint32_t position);
