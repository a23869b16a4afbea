// SPDX-License-Identifier: GPL-2.0-or-later
// Words for the events that are no access to kernel memory: sleeps, wake-ups and deferred work.
#include "analysis/describe.h"

#define NS_PER_MS 1000000

char *describe_occasion(const struct sect_event *event)
{
	if (event_is_user_access(event))
		return g_strdup("an access to user memory");
	if (event_is_section_entry(event))
		return g_strdup(event->size == SECT_LOCK_RCU ? "an RCU read-side section"
							     : "a section with preemption off");

	const char *kind = describe_kind(event);

	return g_strconcat(strchr("aeu", kind[0]) ? "an " : "a ", kind, NULL);
}

char *describe_callback(struct symtab *st, const struct sect_event *queue)
{
	static const char *const kinds[SECT_DEFERRALS] = {
		[SECT_DEFER_WORK] = "work item",
		[SECT_DEFER_TIMER] = "timer",
		[SECT_DEFER_HRTIMER] = "hrtimer",
		[SECT_DEFER_RCU] = "RCU callback",
	};

	if (!queue->value)
		return g_strdup("a kfree_rcu()");

	g_autofree char *function = symtab_format(st, queue->value);

	return g_strdup_printf("the %s %s()",
			       queue->size < SECT_DEFERRALS ? kinds[queue->size] : "callback",
			       function);
}

static char *describe_sleep(const struct sect_event *block)
{
	if (block->flags & SECT_ATOMIC)
		return g_strdup("spins");
	if (block->addr)
		return g_strdup("blocks on a lock");
	if (!block->value)
		return g_strdup("sleeps");
	return g_strdup_printf("sleeps, with %" PRIu64 " ms to its timeout",
			       (uint64_t)(block->value - 1) / NS_PER_MS + 1);
}

char *describe_sync(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	g_autofree char *whom = NULL;

	switch (event->kind) {
	case SECT_BLOCK:
		return describe_sleep(event);
	case SECT_GRACE_PERIOD:
		return g_strdup("waits for a grace period");
	case SECT_WAKE:
		whom = describe_thread(st, run, MIN(event->value, SECT_NO_THREAD));
		return g_strconcat("wakes ", whom, NULL);
	case SECT_QUEUE:
		whom = describe_callback(st, event);
		return g_strconcat(event->size == SECT_DEFER_TIMER ||
						   event->size == SECT_DEFER_HRTIMER
					   ? "arms "
					   : "queues ",
				   whom, NULL);
	default:
		return NULL;
	}
}
