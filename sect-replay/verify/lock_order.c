// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/lock_order.h"

#include "analysis/blocked.h"
#include "analysis/describe.h"

static const char *keep_name(struct symtab *st, const struct run *run,
			     const struct sect_event *event, struct trace *trace)
{
	g_autofree char *name = describe_lock(st, run, event);

	return g_string_chunk_insert_const(trace->strings, name);
}

GArray *nestings_find(struct symtab *st, const struct run *run, struct trace *trace)
{
	g_autoptr(locksets) locks = locksets_create(run);
	g_autoptr(GArray) blocked = blocked_find(run, locks);
	g_autoptr(GArray) cycle = blocked_cycle(run, locks, blocked);
	g_autoptr(anchor_index) index = anchor_index_new(st, run);
	const struct blocked *links = (const void *)cycle->data;
	GArray *nestings = g_array_new(FALSE, FALSE, sizeof(struct nesting));

	for (unsigned i = 0; i < cycle->len; i++) {
		struct trace_anchor request = anchor_of_event(index, links[i].at - run->events);
		struct nesting nesting = {
			anchor_copy(&request, trace->strings),
			keep_name(st, run, links[(i ?: cycle->len) - 1].holder, trace),
			keep_name(st, run, links[i].at, trace),
		};

		g_array_append_val(nestings, nesting);
	}
	return nestings;
}

// Add to @addresses those of the locks in @run that are called @name at any place.
static void find_locks(struct symtab *st, const struct run *run, const char *name,
		       GHashTable *addresses)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	for (const struct sect_event *event = run->events; event < run->events + run->n_events;
	     event++) {
		if (event->kind != SECT_ACQUIRED ||
		    !g_hash_table_add(seen, GSIZE_TO_POINTER(event->addr ^ event->pc)))
			continue;

		g_autofree char *own = describe_lock(st, run, event);

		if (streq(own, name))
			g_hash_table_add(addresses, GSIZE_TO_POINTER(event->addr));
	}
}

void nesting_observe(const struct nesting *nesting, struct symtab *st, struct anchor_index *index,
		     const struct run *run, struct nesting_evidence *evidence)
{
	const struct sect_call *call = anchor_find_call(index, &nesting->request);

	if (!call || evidence->nested)
		return;

	g_autoptr(locksets) locks = locksets_create(run);
	g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) wanted = g_hash_table_new(NULL, NULL);

	find_locks(st, run, nesting->held, held);
	find_locks(st, run, nesting->wanted, wanted);
	evidence->ended |= call->flags & SECT_CALL_DONE && g_hash_table_size(held) &&
			   g_hash_table_size(wanted);
	for (size_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (event->kind != SECT_LOCK || event->call != call - run->calls ||
		    !g_hash_table_contains(wanted, GSIZE_TO_POINTER(event->addr)))
			continue;
		for (const struct held_lock *lock = locksets_at(locks, i); lock; lock = lock->next)
			evidence->nested |=
				g_hash_table_contains(held, GSIZE_TO_POINTER(lock->acquired->addr));
	}
}
