// SPDX-License-Identifier: GPL-2.0-or-later
// What an event touches. Code often knows only the list head or the counter that it was handed,
// but another access to the same memory, during the same allocation, may know the whole struct.
#include "analysis/conflict.h"
#include "analysis/describe.h"

// A type up to this size is likely to be a part of something else.
#define SMALL_TYPE_BYTES 256
// How far from an access, and at how many places in the code, we look for its struct.
#define NEIGHBOUR_BYTES 2048
#define MAX_NEIGHBOURS 24

struct site {
	struct access_site access;
	uint64_t callers[SECT_STACK_DEPTH];
};

static bool is_load_or_store(const struct sect_event *event)
{
	return (event->kind == SECT_READ || event->kind == SECT_WRITE) && event->size;
}

static bool has_field(const struct sect_event *event)
{
	return is_load_or_store(event) || (event_is_lock(event) && event->size != SECT_LOCK_SOCK);
}

// With a NULL @run, the callers are left out.
static void site_init(struct site *site, const struct run *run, const struct sect_event *event)
{
	site->access = (struct access_site){
		.pc = text_address(event->pc),
		.size = event_is_lock(event) ? 0 : event->size,
		.is_write = event->kind == SECT_WRITE,
		.callers = site->callers,
	};
	if (!run || event->stack >= run->n_stacks)
		return;

	const struct sect_stack *stack = &run->stacks[event->stack];

	for (; site->access.n_callers < stack->depth; site->access.n_callers++)
		site->callers[site->access.n_callers] =
			text_address(stack->frames[site->access.n_callers]);
}

const struct instruction *describe_instruction(struct symtab *st, const struct sect_event *event)
{
	struct site site;

	site_init(&site, NULL, event);
	return event->pc ? symtab_instruction(st, &site.access) : NULL;
}

static const struct field *own_field(struct symtab *st, const struct run *run,
				     const struct sect_event *event)
{
	struct site site;

	if (!st || !has_field(event))
		return NULL;
	site_init(&site, run, event);

	const struct field *global = symtab_global(st, event->addr, site.access.size);

	if (global && global->is_ambiguous)
		return symtab_field_within(st, &site.access, global, global->offset) ?: global;
	return global ?: symtab_field(st, &site.access);
}

const struct field *describe_field(struct symtab *st, const struct sect_event *event)
{
	return own_field(st, NULL, event);
}

size_t event_position(const struct run *run, const struct sect_event *event)
{
	uintptr_t offset = (uintptr_t)event - (uintptr_t)run->events;

	if (offset < run->n_events * sizeof(*event))
		return offset / sizeof(*event);
	for (size_t i = 0; i < run->n_switches; i++) {
		if (event == &run->switches[i].at)
			return run->switches[i].index;
	}
	return run->n_events;
}

static bool covers(const struct sect_event *event, enum sect_event_kind kind, uint64_t address)
{
	return event->kind == kind && address - event->addr < event->size;
}

const struct sect_event *event_allocation(const struct run *run, const struct sect_event *event)
{
	for (size_t i = event_position(run, event); i--;) {
		if (covers(&run->events[i], SECT_ALLOC, event->addr))
			return &run->events[i];
	}
	return NULL;
}

// The events between two allocations of @event's memory.
static void find_lifetime(const struct run *run, const struct sect_event *event, size_t *begin,
			  size_t *end)
{
	const struct sect_event *alloc = event_allocation(run, event);

	*begin = alloc ? alloc - run->events : 0;
	*end = event_position(run, event);
	while (*end < run->n_events && !covers(&run->events[*end], SECT_ALLOC, event->addr))
		++*end;
}

const struct sect_event *event_release(const struct run *run, const struct sect_event *event)
{
	size_t begin, end;

	find_lifetime(run, event, &begin, &end);
	for (size_t i = begin; i < end; i++) {
		if (covers(&run->events[i], SECT_FREE, event->addr))
			return &run->events[i];
	}
	return NULL;
}

bool event_is_on_a_stack(const struct run *run, const struct sect_event *event)
{
	size_t begin, end;

	if (event->flags & SECT_OWN_STACK)
		return true;
	find_lifetime(run, event, &begin, &end);
	for (size_t i = begin; i < end; i++) {
		if (run->events[i].flags & SECT_OWN_STACK &&
		    run->events[i].addr / STACK_BYTES == event->addr / STACK_BYTES)
			return true;
	}
	return false;
}

struct neighbour {
	uint64_t distance;
	const struct sect_event *event;
};

static int compare_neighbours(const void *pa, const void *pb)
{
	const struct neighbour *a = pa, *b = pb;

	return (a->distance > b->distance) - (a->distance < b->distance);
}

// Accesses near @event's address in the same lifetime, one for each pc, the nearest first.
static GArray *find_neighbours(const struct run *run, const struct sect_event *event)
{
	GArray *neighbours = g_array_new(false, false, sizeof(struct neighbour));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	size_t begin, end;

	find_lifetime(run, event, &begin, &end);
	for (size_t i = begin; i < end; i++) {
		const struct sect_event *other = &run->events[i];
		struct neighbour neighbour = {
			MIN(other->addr - event->addr, event->addr - other->addr), other
		};

		if (!has_field(other) || other->flags & SECT_OWN_STACK ||
		    (event->kind == SECT_FREE ? !covers(event, SECT_FREE, other->addr)
					      : neighbour.distance >= NEIGHBOUR_BYTES))
			continue;
		if (g_hash_table_add(seen, GUINT_TO_POINTER(other->pc)))
			g_array_append_val(neighbours, neighbour);
	}
	g_array_sort(neighbours, compare_neighbours);
	return g_array_set_size(neighbours, MIN(neighbours->len, MAX_NEIGHBOURS));
}

// The largest type that a neighbour knows to hold @event's address, and the offset in it. NULL if
// two types of one size claim it.
static const struct field *enclosing_field(struct symtab *st, const struct run *run,
					   const struct sect_event *event, uint64_t *offset)
{
	g_autoptr(GArray) neighbours = find_neighbours(run, event);
	const struct field *best = NULL;
	bool disputed = false;

	array_each(struct neighbour, neighbour, neighbours) {
		const struct field *field = own_field(st, run, neighbour->event);

		if (!field || field->is_indexed)
			continue;

		uint64_t at = event->addr - (neighbour->event->addr - field->offset);

		if (at >= field->type_size || (event->kind == SECT_FREE && at))
			continue;
		if (!best || field->type_size > best->type_size) {
			best = field;
			*offset = at;
			disputed = false;
		} else if (field->type_size == best->type_size) {
			disputed |= at != *offset || !streq(field->type, best->type);
		}
	}
	return disputed ? NULL : best;
}

static const struct field *best_field(struct symtab *st, const struct run *run,
				      const struct sect_event *event)
{
	const struct field *own = own_field(st, run, event);

	// Stack memory changes its type with every call, and no event says so.
	if (!st || !has_field(event) ||
	    (own && (own->is_global || own->type_size > SMALL_TYPE_BYTES)) ||
	    event_is_on_a_stack(run, event))
		return own;

	uint64_t offset;
	const struct field *outer = enclosing_field(st, run, event, &offset);
	struct site site;

	site_init(&site, run, event);
	return (outer ? symtab_field_within(st, &site.access, outer, offset) : NULL) ?: own;
}

char *describe_object(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	if (st && event->kind == SECT_FREE) {
		uint64_t offset;
		const struct field *field = enclosing_field(st, run, event, &offset);

		// A much smaller type is only the object's first member.
		return field && field->type_size * 2 > event->size ? g_strdup(field->type) : NULL;
	}

	const struct field *field = best_field(st, run, event);

	return field ? g_strdup(field->name) : NULL;
}

// The last member in the name of @field.
static const char *leaf_of(const struct field *field)
{
	return strrchr(field->name, '.') ?: field->name;
}

// A slot of a stack may have been given to another variable between two accesses. Unless both sides
// know it as the same member, the name that one of them has would be false of the other.
static bool agree_on_slot(struct symtab *st, const struct run *run, const struct sect_event *a,
			  const struct sect_event *b)
{
	const struct field *one = own_field(st, run, a), *other = own_field(st, run, b);

	return one && other && streq(leaf_of(one), leaf_of(other));
}

char *describe_shared(struct symtab *st, const struct run *run, const struct sect_event *a,
		      const struct sect_event *b)
{
	if (a->kind != SECT_FREE && b->kind != SECT_FREE && event_is_on_a_stack(run, a) &&
	    !agree_on_slot(st, run, a, b))
		return NULL;

	// The narrower access says which part of the wider one matters.
	const struct sect_event *narrow = b->size < a->size || a->kind == SECT_FREE ? b : a;
	const struct sect_event *wide = narrow == a ? b : a;
	const struct field *field = best_field(st, run, narrow);
	const struct field *other = wide->addr == narrow->addr && wide->size == narrow->size
					    ? best_field(st, run, wide)
					    : NULL;

	if (!field || (other && !other->is_ambiguous &&
		       (field->is_ambiguous || other->type_size > field->type_size)))
		field = other;
	if (!field && wide->kind == SECT_FREE)
		return describe_object(st, run, wide);
	return field ? g_strdup(field->name) : NULL;
}

char *describe_lock(struct symtab *st, const struct run *run, const struct sect_event *event)
{
	static const char *const kinds[SECT_LOCK_MODES] = {
		[SECT_LOCK_SPIN] = "spinlock",       [SECT_LOCK_RWLOCK_READ] = "rwlock",
		[SECT_LOCK_RWLOCK_WRITE] = "rwlock", [SECT_LOCK_MUTEX] = "mutex",
		[SECT_LOCK_RWSEM_READ] = "rwsem",    [SECT_LOCK_RWSEM_WRITE] = "rwsem",
		[SECT_LOCK_SEMAPHORE] = "semaphore",
	};
	unsigned mode = event->size;

	if (mode == SECT_LOCK_SOCK)
		return g_strdup("struct sock.sk_lock");

	g_autofree char *object = describe_object(st, run, event);
	bool is_shared = mode == SECT_LOCK_RWLOCK_READ || mode == SECT_LOCK_RWSEM_READ;
	const char *suffix = is_shared ? " (read)" : "";

	// A semaphore begins with the spinlock that guards its count.
	if (mode == SECT_LOCK_SEMAPHORE && object && g_str_has_suffix(object, ".lock"))
		*strrchr(object, '.') = '\0';
	// A bare "struct mutex" does not tell one lock from another.
	if (object && (strchr(object, '.') || !strchr(object, ' ')) && !streq(object, "rwlock_t"))
		return g_strconcat(object, suffix, NULL);
	return g_strdup_printf("%s at 0x%" PRIx64 "%s",
			       mode < SECT_LOCK_MODES ? kinds[mode] : "lock", (uint64_t)event->addr,
			       suffix);
}
