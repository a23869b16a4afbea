// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/call_table.h"

#include <sys/syscall.h>

#include "abi/point.h"
#include "analysis/describe.h"
#include "analysis/missing.h"

#define MAX_LISTED 200

static void call_outcome_free(void *data)
{
	struct call_outcome *call = data;

	g_free(call->thread);
	g_array_unref(call->errnos);
	g_free(call);
}

static void overlap_free(void *data)
{
	struct overlap *overlap = data;

	g_free(overlap->first);
	g_free(overlap->second);
	g_free(overlap);
}

void call_table_init(struct call_table *table, struct symtab *st)
{
	*table = (struct call_table){ g_ptr_array_new_with_free_func(call_outcome_free),
				      g_ptr_array_new_with_free_func(overlap_free), st,
				      g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) };
}

void call_table_clear(struct call_table *table)
{
	g_ptr_array_unref(table->calls);
	g_ptr_array_unref(table->overlaps);
	g_hash_table_unref(table->call_index);
	g_hash_table_unref(table->known);
}

static bool is_task(const struct run *run, unsigned thread)
{
	return run->threads[thread].kind == SECT_THREAD_TASK;
}

static bool is_own_call(const struct run *run, const struct sect_call *call)
{
	return is_task(run, call->thread) && !(call->flags & SECT_CALL_UNTRACED) &&
	       (!(call->flags & SECT_CALL_THREAD_SETUP) || call->nr == SYS_execve);
}

static uint64_t call_identity(const struct run *run, const struct sect_call *call)
{
	return sect_mix(run->threads[call->thread].name, call->nr);
}

static void add_call(struct call_table *table, const struct run *run, const struct sect_call *call)
{
	void *key = GSIZE_TO_POINTER(call_identity(run, call) + call->occurrence);
	struct call_outcome *outcome = g_hash_table_lookup(table->call_index, key);
	int error = call_errno(call);

	if (!outcome && table->calls->len == MAX_LISTED)
		return;
	if (!outcome) {
		outcome = g_new0(struct call_outcome, 1);
		outcome->thread = describe_thread(table->symtab, run, call->thread);
		outcome->name = call_name(call->nr);
		outcome->occurrence = call->occurrence;
		outcome->request = call->nr == SYS_ioctl ? (uint32_t)call->args[1] : 0;
		outcome->errnos = g_array_new(FALSE, FALSE, sizeof(int));
		g_ptr_array_add(table->calls, outcome);
		g_hash_table_insert(table->call_index, key, outcome);
	}
	if (!(call->flags & SECT_CALL_DONE)) {
		outcome->unfinished = true;
		return;
	}
	array_each(int, seen, outcome->errnos)
		if (*seen == error)
			return;
	g_array_append_val(outcome->errnos, error);
}

static char *call_label(const struct call_table *table, const struct run *run,
			const struct sect_call *call)
{
	g_autofree char *thread = describe_thread(table->symtab, run, call->thread);

	return is_task(run, call->thread) ? g_strdup_printf("%s %s", thread, call_name(call->nr))
					  : g_steal_pointer(&thread);
}

static void add_overlap(struct call_table *table, const struct run *run,
			const struct sect_call *outer, const struct sect_call *inner)
{
	uint64_t key = call_identity(run, outer) + call_identity(run, inner);

	if (table->overlaps->len == MAX_LISTED ||
	    !g_hash_table_add(table->known, GSIZE_TO_POINTER(key)))
		return;

	struct overlap *overlap = g_new(struct overlap, 1);

	*overlap = (struct overlap){ call_label(table, run, outer), call_label(table, run, inner) };
	g_ptr_array_add(table->overlaps, overlap);
}

// A call, and the events between which it ran.
struct extent {
	const struct sect_call *call;
	uint32_t begin, end;
};

// A call is listed before its thread can be parked at the entry, so it may begin later, or never.
static bool find_extent(const struct run *run, const struct sect_call *call, struct extent *ret)
{
	bool done = call->flags & SECT_CALL_DONE;

	*ret = (struct extent){ call, call->begin, done ? call->end : run->n_events };
	for (size_t i = call->begin; i < MIN(ret->end, run->n_events); i++) {
		if (run->events[i].call == call - run->calls) {
			ret->begin = i;
			return true;
		}
	}
	return done;
}

static int compare_extents(const void *pa, const void *pb)
{
	const struct extent *a = pa, *b = pb;

	return (a->begin > b->begin) - (a->begin < b->begin);
}

static void add_overlaps(struct call_table *table, const struct run *run)
{
	g_autoptr(GArray) extents = g_array_new(FALSE, FALSE, sizeof(struct extent));

	for (const struct sect_call *call = run->calls; call < run->calls + run->n_calls; call++) {
		struct extent extent;

		if ((is_own_call(run, call) || call->nr == SECT_CALL_WORK) &&
		    find_extent(run, call, &extent))
			g_array_append_val(extents, extent);
	}
	g_array_sort(extents, compare_extents);

	const struct extent *all = (void *)extents->data;

	for (unsigned i = 0; i < extents->len; i++) {
		for (unsigned j = i + 1;
		     j < MIN(extents->len, i + MAX_LISTED) && all[j].begin + 1 < all[i].end; j++)
			if (all[j].begin > all[i].begin &&
			    all[j].call->thread != all[i].call->thread &&
			    (is_own_call(run, all[i].call) || is_own_call(run, all[j].call)))
				add_overlap(table, run, all[i].call, all[j].call);
	}
}

unsigned call_table_add(struct call_table *table, const struct run *run)
{
	const struct sect_call *first_own = NULL;
	unsigned callers = 0;

	for (const struct sect_call *call = run->calls; call < run->calls + run->n_calls; call++) {
		if (!is_own_call(run, call))
			continue;
		first_own = first_own ?: call;
		callers = MAX(callers, call->thread == first_own->thread ? 1U : 2U);
		add_call(table, run, call);
	}
	add_overlaps(table, run);
	return callers;
}
