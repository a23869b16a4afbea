// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/lockset.h"

// The kernel itself allows 48. Beyond that a release went unseen, and the log is not to be trusted.
#define MAX_HELD 64

struct locksets {
	const struct held_lock **at;
	GPtrArray *nodes; // lists share their tails, so an event costs one pointer
};

static const struct held_lock *push(struct locksets *sets, const struct sect_event *acquired,
				    const struct held_lock *next)
{
	struct held_lock *node = g_new(struct held_lock, 1);

	*node = (struct held_lock){ acquired, next };
	g_ptr_array_add(sets->nodes, node);
	return node;
}

static const struct held_lock *release(struct locksets *sets, const struct held_lock *list,
				       const struct sect_event *unlock)
{
	const struct sect_event *above[MAX_HELD];
	const struct held_lock *node = list;
	size_t n = 0;

	for (; node && n < MAX_HELD && node->acquired->addr != unlock->addr; node = node->next)
		above[n++] = node->acquired;
	if (!node || n == MAX_HELD)
		return list;
	for (node = node->next; n;)
		node = push(sets, above[--n], node);
	return node;
}

struct locksets *locksets_create(const struct run *run)
{
	struct locksets *sets = g_new(struct locksets, 1);
	g_autofree const struct held_lock **held = g_new0(const struct held_lock *, run->n_threads);

	sets->at = g_new(const struct held_lock *, run->n_events);
	sets->nodes = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];
		const struct held_lock **list = &held[event->thread];

		if (event->kind == SECT_ENTER)
			*list = NULL;
		sets->at[i] = *list;
		if (event->kind == SECT_ACQUIRED)
			*list = push(sets, event, *list);
		else if (event->kind == SECT_UNLOCK)
			*list = release(sets, *list, event);
	}
	return sets;
}

void locksets_destroy(struct locksets *sets)
{
	if (!sets)
		return;
	g_free(sets->at);
	g_ptr_array_unref(sets->nodes);
	g_free(sets);
}

const struct held_lock *locksets_at(const struct locksets *sets, size_t index)
{
	return sets->at[index];
}

bool lock_is_shared(const struct sect_event *event)
{
	return event->size == SECT_LOCK_RWLOCK_READ || event->size == SECT_LOCK_RWSEM_READ;
}

const struct held_lock *locks_find(const struct held_lock *list, uint64_t address)
{
	while (list && list->acquired->addr != address)
		list = list->next;
	return list;
}

const struct held_lock *locks_in_common(const struct held_lock *a, const struct held_lock *b)
{
	for (int i = 0; a && i < MAX_HELD; a = a->next, i++) {
		const struct held_lock *other = b;

		for (int j = 0; other && j < MAX_HELD; other = other->next, j++)
			if (a->acquired->addr == other->acquired->addr &&
			    !(lock_is_shared(a->acquired) && lock_is_shared(other->acquired)))
				return a;
	}
	return NULL;
}
