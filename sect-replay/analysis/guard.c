// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/guard.h"

#include "analysis/describe.h"

// The indexes of the reads and writes at the address of @race, but for its own two.
static GArray *other_accesses(const struct run *run, size_t n_events, const struct race *race)
{
	const struct sect_event *first = &run->events[race->first];
	GArray *others = g_array_new(false, false, sizeof(uint32_t));

	for (uint32_t i = 0; i < n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (event->kind == SECT_ALLOC && first->addr - event->addr < event->size) {
			if (i > race->first)
				break;
			g_array_set_size(others, 0);
		}
		if (event->kind <= SECT_WRITE && event->addr == first->addr && i != race->first &&
		    i != race->second)
			g_array_append_val(others, i);
	}
	return others;
}

static unsigned count_holders(const struct locksets *locks, const GArray *accesses, uint64_t lock)
{
	unsigned count = 0;

	array_each(const uint32_t, index, accesses)
		count += locks_find(locksets_at(locks, *index), lock) != NULL;
	return count;
}

struct guard guard_find(const struct run *run, size_t n_events, const struct locksets *locks,
			const struct race *race)
{
	const struct sect_event *first = &run->events[race->first];

	if (first->kind == SECT_FREE || run->events[race->second].kind == SECT_FREE ||
	    event_is_on_a_stack(run, first))
		return (struct guard){ 0 };

	g_autoptr(GArray) others = other_accesses(run, n_events, race);
	g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
	struct guard best = { NULL, others->len, MAX(others->len / 2, 1) };

	array_each(const uint32_t, index, others) {
		for (const struct held_lock *held = locksets_at(locks, *index); held;
		     held = held->next) {
			uint64_t lock = held->acquired->addr;
			unsigned count = g_hash_table_add(counted, GSIZE_TO_POINTER(lock))
						 ? count_holders(locks, others, lock)
						 : 0;

			if (count > best.guarded)
				best = (struct guard){ held->acquired, others->len, count };
		}
	}
	return best;
}
