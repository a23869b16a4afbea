// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/internals.h"

#include "symbols/symtab.h"

enum code_flags {
	CODE_KNOWN = 1 << 0,
	CODE_ALLOCATOR = 1 << 1, // so is all that it calls
	CODE_MACHINERY = 1 << 2, // but what it calls, such as a callback, is not
	CODE_DISPATCHER = 1 << 3,
	CODE_ATOMIC_UPDATE = 1 << 4,
	CODE_COUNT = 1 << 5, // an atomic update that adds or subtracts
	CODE_LOCKREF = 1 << 6,
};

struct internals {
	struct symtab *symtab;
	GHashTable *code; // a return address, to its enum code_flags
};

// Each list holds the beginnings of paths.
static const char *const allocator_files[] = {
	"lib/fault-inject", "mm/fail",   "mm/kasan/",    "mm/page_alloc.c", "mm/percpu",
	"mm/slab",          "mm/slub.c", "mm/vmalloc.c", "mm/vmstat.c",     NULL,
};

static const char *const machinery_files[] = {
	"kernel/locking/",
	"kernel/rcu/",
	"kernel/sched/core.c",
	"kernel/sched/ext",
	"kernel/sched/fair.c",
	"kernel/sched/cputime.c",
	NULL,
};

static const char *const dispatcher_files[] = {
	"kernel/sched/completion.c",
	"kernel/sched/swait.c",
	"kernel/time/hrtimer.c",
	"kernel/time/timer.c",
	"kernel/workqueue.c",
	"lib/timerqueue.c",
	NULL,
};

struct internals *internals_create(struct symtab *st)
{
	struct internals *new = g_new(struct internals, 1);

	*new = (struct internals){ st, g_hash_table_new(NULL, NULL) };
	return new;
}

void internals_destroy(struct internals *internals)
{
	if (!internals)
		return;
	g_hash_table_unref(internals->code);
	g_free(internals);
}

static bool is_in(const char *file, const char *const *prefixes)
{
	while (file && *prefixes && !g_str_has_prefix(file, *prefixes))
		prefixes++;
	return file && *prefixes;
}

static unsigned classify(struct internals *internals, uint32_t pc)
{
	if (!internals || !internals->symtab || !pc)
		return 0;

	unsigned flags =
		GPOINTER_TO_UINT(g_hash_table_lookup(internals->code, GUINT_TO_POINTER(pc)));

	if (flags)
		return flags;

	const struct inline_chain *chain = symtab_locate_call(internals->symtab, text_address(pc));
	const char *file = chain->frames[chain->n_frames - 1].file;

	flags = CODE_KNOWN | (is_in(file, allocator_files) ? CODE_ALLOCATOR : 0) |
		(is_in(file, machinery_files) ? CODE_MACHINERY : 0) |
		(is_in(file, dispatcher_files) ? CODE_DISPATCHER : 0);
	if (chain->n_frames > 1 &&
	    streq(chain->frames[0].function, "instrument_atomic_read_write") &&
	    strstr(chain->frames[1].function, "atomic"))
		flags |= CODE_ATOMIC_UPDATE | (g_regex_match_simple("_(add|sub|inc|dec)(?!_return)",
								    chain->frames[1].function, 0, 0)
						       ? CODE_COUNT
						       : 0);
	flags |= streq(file, "lib/lockref.c") ? CODE_LOCKREF : 0;
	g_hash_table_insert(internals->code, GUINT_TO_POINTER(pc), GUINT_TO_POINTER(flags));
	return flags;
}

bool event_is_internal(struct internals *internals, const struct run *run,
		       const struct sect_event *event)
{
	const struct sect_stack *stack = &run->stacks[event->stack];
	unsigned flags = classify(internals, event->pc) & (CODE_ALLOCATOR | CODE_MACHINERY);

	for (uint32_t i = 0; i < stack->depth && !flags; i++)
		flags = classify(internals, stack->frames[i]) & CODE_ALLOCATOR;
	return flags && event->kind != SECT_FREE;
}

bool event_is_dispatching(struct internals *internals, const struct sect_event *event)
{
	return classify(internals, event->pc) & CODE_DISPATCHER;
}

bool event_is_atomic_update(struct internals *internals, const struct sect_event *event)
{
	return event->kind == SECT_WRITE && classify(internals, event->pc) & CODE_ATOMIC_UPDATE;
}

bool event_steps_count(struct internals *internals, const struct sect_event *event)
{
	return event->kind == SECT_WRITE &&
	       classify(internals, event->pc) & (CODE_COUNT | CODE_LOCKREF);
}

bool event_leaves_high_count(struct internals *internals, const struct sect_event *event)
{
	unsigned flags = event->flags & SECT_HAS_VALUE ? classify(internals, event->pc) : 0;

	if (flags & CODE_LOCKREF && event->size == sizeof(uint64_t))
		return (int32_t)(event->value >> 32) > 1;
	if (!(flags & CODE_COUNT) || event->kind != SECT_WRITE)
		return false;
	return (event->size == sizeof(int32_t) ? (int32_t)event->value : (int64_t)event->value) > 1;
}
