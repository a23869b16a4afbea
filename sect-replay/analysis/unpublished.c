// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/unpublished.h"

#define MAX_OBJECTS 8
#define PAGE_BYTES 4096 // pages are handed on by their struct page, and not by their address

// The latest allocations of the call that a thread is in.
struct nursery {
	const struct sect_event *objects[MAX_OBJECTS];
	unsigned allocated;
	uint32_t call;
};

static bool holds(const struct nursery *nursery, uint64_t address)
{
	for (unsigned i = 0; i < MIN(nursery->allocated, MAX_OBJECTS); i++)
		if (address - nursery->objects[i]->addr < nursery->objects[i]->size)
			return true;
	return false;
}

static bool may_publish(const struct nursery *nursery, const struct sect_event *event)
{
	return event->kind == SECT_WRITE && event->size >= sizeof(uint64_t) &&
	       !(event->flags & SECT_OWN_STACK) &&
	       (!(event->flags & SECT_HAS_VALUE) || holds(nursery, event->value));
}

bool *unpublished_accesses(const struct run *run)
{
	g_autofree struct nursery *nurseries = g_new0(struct nursery, run->n_threads);
	bool *unpublished = g_new0(bool, run->n_events + 1);

	for (size_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];
		struct nursery *nursery = &nurseries[event->thread];

		if (event->call != nursery->call)
			*nursery = (struct nursery){ .call = event->call };
		if (event->kind == SECT_ALLOC && event->size < PAGE_BYTES)
			nursery->objects[nursery->allocated++ % MAX_OBJECTS] = event;
		else if (event_is_access(event) && holds(nursery, event->addr))
			unpublished[i] = true;
		else if (may_publish(nursery, event))
			nursery->allocated = 0; // one object may lead to all the others
	}
	return unpublished;
}
