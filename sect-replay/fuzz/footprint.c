// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/syscall.h>

#include "fuzz/footprint.h"

#include "analysis/lockset.h"
#include "fuzz/results.h"
#include "fuzz/rng.h"

// A stack starts in the allocator. Its further frames differ with the caller.
#define NAMING_FRAMES 3

struct object {
	uint64_t start, size, kind;
	uint32_t call; // of the run
	unsigned owner;
};

struct walk {
	const struct run *run;
	const struct syz_prog *prog;
	const unsigned *indexes;
	struct internals *internals;
	struct locksets *locks;
	GTree *objects; // the live ones, by address
	GHashTable *writes; // an address -> the last event that changed its value
	bool *slept; // by call
	uint32_t end;
	struct footprints *found;
};

static int compare_addresses(const void *a, const void *b, void *unused)
{
	return (a > b) - (a < b);
}

static const struct object *object_at(GTree *objects, uint64_t address)
{
	GTreeNode *above = g_tree_upper_bound(objects, GSIZE_TO_POINTER(address));
	GTreeNode *node = above ? g_tree_node_previous(above) : g_tree_node_last(objects);
	const struct object *object = node ? g_tree_node_value(node) : NULL;

	return object && address - object->start < object->size ? object : NULL;
}

static void add_object(struct walk *w, const struct sect_event *e)
{
	const struct sect_stack *stack = &w->run->stacks[e->stack];
	struct object object = { e->addr, e->size, KEY(e->pc, e->size), e->call,
				 call_owner(w->prog, w->indexes[e->call]) };

	for (unsigned i = 0; i < MIN(stack->depth, NAMING_FRAMES); i++)
		object.kind = KEY(object.kind, stack->frames[i]);
	g_tree_insert(w->objects, GSIZE_TO_POINTER(e->addr), g_memdup2(&object, sizeof(object)));
}

static struct touch touch_at(const struct object *object, uint64_t address)
{
	if (!object)
		return (struct touch){ address >= SECT_TEXT_BASE ? address : 0 };
	return (struct touch){ KEY(object->kind, address - object->start), object->kind,
			       object->start, .owner = object->owner };
}

// @at is the memory of the lock or count.
static void add_guard(struct touch *touch, const struct touch *at, struct guard guard)
{
	unsigned relation = !at->object                   ? 0
			    : at->object == touch->object ? 1
			    : at->owner == touch->owner   ? 2
							  : 3;

	guard.name = KEY(guard.name, at->location, relation);
	if (touch->guards.n < MAX_GUARDS)
		touch->guards.held[touch->guards.n++] = guard;
}

// @asked is the request for a lock, under that @held.
static void add_nesting(const struct walk *w, const struct touch *asked, const struct touch *held)
{
	struct touch nesting = *asked;

	nesting.kind = TOUCH_NESTING;
	nesting.location =
		KEY(MIN(asked->location, held->location), MAX(asked->location, held->location));
	nesting.value = asked->location < held->location;
	nesting.object = nesting.object_kind = 0;
	nesting.owner = asked->owner ?: held->owner;
	if (asked->location && held->location && asked->location != held->location)
		g_array_append_val(w->found->of_call[w->run->events[asked->event].call].touches,
				   nesting);
}

static void add_locks(const struct walk *w, struct touch *touch)
{
	const struct sect_event *e = &w->run->events[touch->event];

	for (const struct held_lock *held = locksets_at(w->locks, touch->event);
	     held && touch->guards.n < MAX_GUARDS; held = held->next) {
		uint64_t address = held->acquired->addr;
		struct touch at = touch_at(object_at(w->objects, address), address);

		add_guard(touch, &at, (struct guard){ 0, lock_is_shared(held->acquired) });
		if (e->kind == SECT_LOCK)
			add_nesting(w, touch, &at);
	}
}

static void add_need(struct walk *w, uint32_t call, uint32_t earlier)
{
	if (w->indexes[call] != NOT_IN_PROGRAM && w->indexes[earlier] < MIN(w->indexes[call], 64))
		w->found->of_call[call].needs |=
			1ULL << w->indexes[earlier] | w->found->of_call[earlier].needs;
}

static void follow_data(struct walk *w, const struct sect_event *e, struct touch *touch)
{
	const struct sect_event *last = g_hash_table_lookup(w->writes, GSIZE_TO_POINTER(e->addr));

	if (!touch->location || touch->kind > TOUCH_WRITE)
		return;
	if (touch->kind == TOUCH_READ && last)
		add_need(w, e->call, last->call);
	if (last && touch->has_value && last->flags & SECT_HAS_VALUE &&
	    event_is_atomic_update(w->internals, e))
		touch->flipped = last->value ^ e->value;
	if (touch->kind == TOUCH_WRITE && !(last && touch->has_value && last->value == e->value))
		g_hash_table_insert(w->writes, GSIZE_TO_POINTER(e->addr), (void *)e);
}

static bool frees(const struct sect_event *event)
{
	return event->kind == SECT_FREE ||
	       (event->kind == SECT_QUEUE && event->size == SECT_DEFER_RCU);
}

static enum touch_kind kind_of(const struct walk *w, const struct sect_event *e)
{
	if (frees(e))
		return TOUCH_FREE;
	if (e->kind == SECT_LOCK || (e->value && event_steps_count(w->internals, e)))
		return TOUCH_SYNC;
	return e->kind == SECT_READ ? TOUCH_READ : TOUCH_WRITE;
}

static void add_touch(struct walk *w, const struct sect_event *e)
{
	const struct object *object = object_at(w->objects, e->addr);
	struct touch touch = touch_at(object, e->addr);

	touch.kind = kind_of(w, e);
	touch.event = e - w->run->events;
	touch.code = e->pc;
	touch.place = feedback_place(w->run, e);
	touch.value = e->value;
	touch.has_value = e->flags & SECT_HAS_VALUE;
	touch.is_pointer = feedback_holds_pointer(e);
	touch.is_own = object && object->call == e->call;
	if (touch.kind == TOUCH_FREE) {
		touch.location = touch.object_kind;
		touch.place = KEY(touch.object_kind, w->run->stacks[e->stack].hash);
		touch.code = object ? KEY(touch.object_kind) : touch.place;
	}
	add_locks(w, &touch);
	if (object)
		add_need(w, e->call, object->call);
	follow_data(w, e, &touch);
	g_array_append_val(w->found->of_call[e->call].touches, touch);
}

static void begin_call(struct walk *w, uint32_t call)
{
	const struct syz_call *user = syz_prog_call(w->prog, w->indexes[call]);

	for (uint32_t i = 0; i < call; i++)
		if (w->indexes[i] != NOT_IN_PROGRAM &&
		    call_depends_on(user, syz_prog_call(w->prog, w->indexes[i])))
			add_need(w, call, i);
	// A helper makes calls of its own, so we cannot tell what it has done.
	for (unsigned i = 0; i < MIN(w->indexes[call], 64); i++)
		if (g_str_has_prefix(syz_prog_call(w->prog, i)->name, "syz_"))
			w->found->of_call[call].needs |= 1ULL << i;
}

// Where the interpreter begins to clean up. What a blocked call does from there on is no part of
// it.
static uint32_t find_end(const struct run *run, const unsigned *indexes)
{
	for (size_t i = 0; i < run->n_calls; i++)
		if (indexes[i] == NOT_IN_PROGRAM &&
		    (run->calls[i].nr == SYS_close_range || run->calls[i].nr == SYS_exit_group))
			return run->calls[i].begin;
	return run->n_events;
}

static void walk_events(struct walk *w)
{
	uint32_t begun = 0;

	for (const struct sect_event *e = w->run->events; e < w->run->events + w->run->n_events;
	     e++) {
		if (e->call == SECT_NO_CALL)
			continue;
		for (; begun <= e->call; begun++)
			if (w->indexes[begun] != NOT_IN_PROGRAM)
				begin_call(w, begun);

		bool is_programs =
			w->indexes[e->call] != NOT_IN_PROGRAM && e - w->run->events < w->end;

		// What the interpreter does, such as to start a thread, is no part of a race.
		if (!is_programs && w->run->threads[e->thread].kind == SECT_THREAD_TASK)
			continue;
		if (e->kind == SECT_ALLOC && is_programs)
			add_object(w, e);
		else if ((e->kind <= SECT_LOCK || frees(e)) && e->addr &&
			 !(e->flags & (SECT_OWN_STACK | SECT_PER_CPU)))
			add_touch(w, e);
		if (e->kind == SECT_FREE)
			g_tree_remove(w->objects, GSIZE_TO_POINTER(e->addr));
		w->slept[e->call] |= e->kind == SECT_BLOCK;
	}
}

// A call holds a reference while it has left a count higher than it will in the end.
static void add_reference(const struct walk *w, struct touch *step, const struct touch *end)
{
	const struct sect_event *events = w->run->events;
	const struct touch *next = NULL, *last = step;

	for (const struct touch *t = step + 1; t < end; t++) {
		if (events[t->event].addr == events[step->event].addr &&
		    event_steps_count(w->internals, &events[t->event])) {
			next = next ?: t;
			last = t;
		}
	}

	const struct sect_call *call = &w->run->calls[events[step->event].call];
	bool is_unfinished = !(call->flags & SECT_CALL_DONE) || call->end > w->end;
	int32_t in_the_end = is_unfinished ? 1 : last->value;
	bool is_held = (int32_t)step->value > in_the_end;

	if (!is_held && (next || (int32_t)step->value > 0))
		return;
	for (struct touch *t = step + 1; t < end && !(next && t > next); t++)
		add_guard(t, step, (struct guard){ 1, is_held, true });
}

static void finish_call(const struct walk *w, uint32_t call)
{
	GArray *touches = w->found->of_call[call].touches;
	g_autoptr(GHashTable) latest = g_hash_table_new(NULL, NULL);
	uint64_t ending =
		KEY(w->run->calls[call].nr, call_errno(&w->run->calls[call]), w->slept[call]);

	array_each(struct touch, touch, touches) {
		w->found->of_event[touch->event] = touch;
		touch->variety = KEY(ending, touch->location, touch->is_pointer ? 1 : touch->value);
		if (!touch->object || touch->kind == TOUCH_FREE)
			continue;
		touch->bounds_use =
			g_hash_table_insert(latest, GSIZE_TO_POINTER(touch->object), touch);
		if (!touch->is_own &&
		    event_steps_count(w->internals, &w->run->events[touch->event]))
			add_reference(w, touch,
				      &g_array_index(touches, struct touch, touches->len));
	}
	array_each(struct touch, touch, touches)
		touch->bounds_use |=
			!touch->object ||
			g_hash_table_lookup(latest, GSIZE_TO_POINTER(touch->object)) == touch;
}

struct footprints *footprints_create(const struct run *run, const struct syz_prog *prog,
				     const unsigned *indexes, struct internals *internals)
{
	struct footprints *new = g_new(struct footprints, 1);
	g_autoptr(locksets) locks = locksets_create(run);
	g_autoptr(GTree) objects = g_tree_new_full(compare_addresses, NULL, NULL, g_free);
	g_autoptr(GHashTable) writes = g_hash_table_new(NULL, NULL);
	g_autofree bool *slept = g_new0(bool, run->n_calls + 1);
	struct walk w = { run,       prog,  indexes,
			  internals, locks, objects,
			  writes,    slept, find_end(run, indexes),
			  new };

	*new = (struct footprints){ g_new0(struct footprint, run->n_calls), run->n_calls,
				    g_new0(const struct touch *, run->n_events) };
	for (size_t i = 0; i < run->n_calls; i++)
		new->of_call[i].touches = g_array_new(false, false, sizeof(struct touch));
	walk_events(&w);
	for (size_t i = 0; i < run->n_calls; i++)
		finish_call(&w, i);
	return new;
}

void footprints_free(struct footprints *footprints)
{
	if (!footprints)
		return;
	for (size_t i = 0; i < footprints->n_calls; i++)
		g_array_unref(footprints->of_call[i].touches);
	g_free(footprints->of_call);
	g_free(footprints->of_event);
	g_free(footprints);
}

bool guards_exclude(const struct guards *a, const struct guards *b, bool by_reference)
{
	for (const struct guard *x = a->held; x < a->held + a->n; x++)
		for (const struct guard *y = b->held; y < b->held + b->n; y++)
			if (x->name == y->name && x->is_reference == by_reference &&
			    !(x->is_shared && y->is_shared))
				return true;
	return false;
}
