// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/conflict.h"

#include "analysis/lockset.h"
#include "analysis/unpublished.h"

// Memory is tracked in cells of 8 bytes, each with its latest readers and writers. The limits keep
// the work in proportion to the length of the log.
#define CELL_BYTES 8
#define CELL_PLACES 48
#define MAX_SPAN_BYTES (16 << 10)
#define MAX_PARTNERS 256
#define NO_ENTRY 0

struct entry {
	uint32_t event;
	uint32_t next; // the one before it in time
};

struct cell {
	uint32_t readers, writers;
};

struct finder {
	const struct run *run;
	const struct conflict_opts *opts;
	struct locksets *locksets;
	const bool *unpublished; // by event
	GHashTable *cell_at; // a cell's number, to its index in @cells
	GArray *cells, *entries, *found;
	unsigned first_partner; // in @found, of the event at hand
};

static uint64_t extent(const struct sect_event *event)
{
	return event->kind == SECT_LOCK ? 1 : event->size;
}

static bool writes(const struct sect_event *event)
{
	return event->kind == SECT_LOCK ? !lock_is_shared(event) : event->kind != SECT_READ;
}

static struct cell *cell_of(struct finder *f, uint64_t number, bool create)
{
	gsize index = GPOINTER_TO_SIZE(g_hash_table_lookup(f->cell_at, GSIZE_TO_POINTER(number)));

	if (!index && !create)
		return NULL;
	if (!index) {
		index = f->cells->len;
		g_array_set_size(f->cells, index + 1);
		g_hash_table_insert(f->cell_at, GSIZE_TO_POINTER(number), GSIZE_TO_POINTER(index));
	}
	return &g_array_index(f->cells, struct cell, index);
}

static struct entry *entry_at(const struct finder *f, uint32_t index)
{
	return &g_array_index(f->entries, struct entry, index);
}

static bool same_place(const struct finder *f, const struct sect_event *a,
		       const struct sect_event *b)
{
	return a->pc == b->pc && a->stack == b->stack && a->thread == b->thread &&
	       (!f->opts->across_calls || a->call == b->call);
}

// Whether event @index came before its thread started @other, or an ancestor of @other.
static bool precedes_birth(const struct run *run, uint32_t index, unsigned other)
{
	for (const struct sect_thread *t = &run->threads[other]; t->parent != SECT_NO_THREAD;
	     t = &run->threads[t->parent])
		if (t->parent == run->events[index].thread)
			return index < t->born;
	return false;
}

// Whether @own, an access to its thread's stack, is in the call that was under way at event @other.
static bool is_same_frame(const struct run *run, const struct sect_event *own, uint32_t other)
{
	if (!(own->flags & SECT_OWN_STACK) || own->call == SECT_NO_CALL)
		return true;
	return other >= run->calls[own->call].begin;
}

static bool can_conflict(const struct finder *f, uint32_t first, const struct sect_event *b)
{
	const struct sect_event *a = &f->run->events[first];

	if (a->addr - b->addr >= extent(b) && b->addr - a->addr >= extent(a))
		return false;
	if ((a->kind == SECT_LOCK) != (b->kind == SECT_LOCK) && a->kind != SECT_FREE &&
	    b->kind != SECT_FREE)
		return false;
	// A kernel stack is reused by the next thread, without any allocation that we see.
	// So is a slot in it by the thread's next call.
	if (a->flags & b->flags & SECT_OWN_STACK || !is_same_frame(f->run, b, first))
		return false;
	if (a->thread == b->thread)
		return f->opts->across_calls && a->call != b->call &&
		       f->run->threads[a->thread].kind == SECT_THREAD_TASK;
	return !precedes_birth(f->run, first, b->thread);
}

static void add_conflict(struct finder *f, uint32_t first, uint32_t second)
{
	const struct sect_event *a = &f->run->events[first], *b = &f->run->events[second];
	struct conflict conflict = { first, second };

	if (locks_in_common(locksets_at(f->locksets, first), locksets_at(f->locksets, second)))
		conflict.flags |= CONFLICT_COMMON_LOCK;
	if (a->flags & b->flags & SECT_ATOMIC)
		conflict.flags |= CONFLICT_BOTH_ATOMIC;
	if (a->thread == b->thread)
		conflict.flags |= CONFLICT_SAME_THREAD;
	if (f->unpublished[first])
		conflict.flags |= CONFLICT_UNPUBLISHED;
	for (unsigned i = f->first_partner; i < f->found->len; i++) {
		struct conflict *old = &g_array_index(f->found, struct conflict, i);

		if (same_place(f, a, &f->run->events[old->first])) {
			if (first > old->first)
				*old = conflict;
			return;
		}
	}
	if (f->found->len - f->first_partner < MAX_PARTNERS)
		g_array_append_val(f->found, conflict);
}

static void pair_with(struct finder *f, uint32_t list, uint32_t second)
{
	for (; list != NO_ENTRY; list = entry_at(f, list)->next)
		if (can_conflict(f, entry_at(f, list)->event, &f->run->events[second]))
			add_conflict(f, entry_at(f, list)->event, second);
}

// Put @index at the head of @list, in place of the older entry for the same place and address.
static uint32_t remember(struct finder *f, uint32_t list, uint32_t index)
{
	const struct sect_event *event = &f->run->events[index];
	uint32_t head = f->entries->len;

	g_array_append_vals(f->entries, &(struct entry){ index, list }, 1);

	uint32_t *link = &entry_at(f, head)->next;

	for (int length = 1; *link != NO_ENTRY; length++) {
		struct entry *entry = entry_at(f, *link);
		const struct sect_event *old = &f->run->events[entry->event];

		if (length == CELL_PLACES ||
		    (same_place(f, old, event) && old->addr == event->addr)) {
			*link = entry->next;
			break;
		}
		link = &entry->next;
	}
	return head;
}

static void visit(struct finder *f, uint32_t index)
{
	const struct sect_event *event = &f->run->events[index];
	uint64_t cells =
		(event->addr % CELL_BYTES + MIN(extent(event), MAX_SPAN_BYTES) + CELL_BYTES - 1) /
		CELL_BYTES;

	f->first_partner = f->found->len;
	for (uint64_t i = 0; i < cells; i++) {
		struct cell *cell =
			cell_of(f, event->addr / CELL_BYTES + i, event->kind != SECT_ALLOC);

		if (event->kind == SECT_ALLOC) {
			if (cell)
				*cell = (struct cell){ NO_ENTRY, NO_ENTRY };
			continue;
		}
		pair_with(f, cell->writers, index);
		if (writes(event)) {
			pair_with(f, cell->readers, index);
			cell->writers = remember(f, cell->writers, index);
		} else {
			cell->readers = remember(f, cell->readers, index);
		}
	}
}

GArray *conflicts_find(const struct run *run, const struct conflict_opts *opts)
{
	g_autoptr(locksets) sets = locksets_create(run);
	g_autofree bool *unpublished = unpublished_accesses(run);
	g_autoptr(GHashTable) cell_at = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) cells = g_array_new(FALSE, TRUE, sizeof(struct cell));
	g_autoptr(GArray) entries = g_array_new(FALSE, TRUE, sizeof(struct entry));
	struct finder finder = {
		.run = run,
		.opts = opts ?: &(struct conflict_opts){ 0 },
		.locksets = sets,
		.unpublished = unpublished,
		.cell_at = cell_at,
		.cells = g_array_set_size(cells, 1),
		.entries = g_array_set_size(entries, 1),
		.found = g_array_new(FALSE, FALSE, sizeof(struct conflict)),
	};

	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (event->addr && !(event->flags & SECT_PER_CPU) &&
		    (event_is_access(event) || event->kind == SECT_ALLOC ||
		     (event->kind == SECT_LOCK && finder.opts->locks)))
			visit(&finder, i);
	}
	return finder.found;
}
