// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/coverage.h"

#include "abi/point.h"
#include "analysis/describe.h"
#include "analysis/marking.h"
#include "analysis/subject.h"

#define MAX_UNREACHABLE 64

struct coverage *coverage_create(struct symtab *st)
{
	struct coverage *new = g_new(struct coverage, 1);

	*new = (struct coverage){
		.unreachable = g_array_new(FALSE, FALSE, sizeof(struct unreachable)),
		.symtab = st,
		.internals = internals_create(st),
		.pairs = g_hash_table_new(NULL, NULL),
	};
	call_table_init(&new->table, st);
	return new;
}

void coverage_destroy(struct coverage *coverage)
{
	if (!coverage)
		return;
	array_each(struct unreachable, entry, coverage->unreachable)
		run_unref(entry->run);
	call_table_clear(&coverage->table);
	g_array_unref(coverage->unreachable);
	internals_destroy(coverage->internals);
	g_hash_table_unref(coverage->pairs);
	g_free(coverage);
}

static unsigned marks_of(const struct coverage *coverage, uint64_t pair)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(coverage->pairs, GSIZE_TO_POINTER(pair)));
}

void coverage_mark(struct coverage *coverage, uint64_t pair, unsigned marks)
{
	if (pair)
		g_hash_table_insert(coverage->pairs, GSIZE_TO_POINTER(pair),
				    GUINT_TO_POINTER(marks_of(coverage, pair) | marks));
}

// The kernel's own activities have no lasting names.
static uint64_t side_of(const struct run *run, uint32_t index)
{
	const struct sect_thread *thread = &run->threads[run->events[index].thread];

	return sect_mix(thread->kind == SECT_THREAD_TASK ? thread->name : thread->function,
			run->events[index].pc);
}

uint64_t conflict_pair(const struct run *run, const struct conflict *conflict)
{
	return side_of(run, conflict->first) + side_of(run, conflict->second);
}

static enum pair_mark order_mark(const struct run *run, const struct conflict *conflict)
{
	return side_of(run, conflict->first) < side_of(run, conflict->second) ? PAIR_ONE_ORDER
									      : PAIR_OTHER_ORDER;
}

static bool has_all(unsigned marks, unsigned wanted)
{
	return (marks & wanted) == wanted;
}

struct conflict_counts coverage_count(const struct coverage *coverage)
{
	struct conflict_counts counts = { 0 };
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, coverage->pairs);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		unsigned marks = GPOINTER_TO_UINT(value);

		if (!(marks & PAIR_CONCURRENT)) {
			counts.ordered++;
			continue;
		}
		counts.seen++;
		counts.shared |= !!(marks & PAIR_AMONG_RACERS);
		counts.raced |= has_all(marks, PAIR_AMONG_RACERS | PAIR_ATTEMPTED);
		if (has_all(marks, PAIR_ONE_ORDER | PAIR_OTHER_ORDER))
			counts.reversed++;
		else if (marks & PAIR_ATTEMPTED)
			counts.one_order++;
		else if (marks & PAIR_DUE)
			counts.untried++;
		else
			counts.beyond_bound++;
	}
	return counts;
}

static bool is_task(const struct run *run, unsigned thread)
{
	return run->threads[thread].kind == SECT_THREAD_TASK;
}

static bool is_thread_setup(const struct run *run, const struct sect_event *event)
{
	return event->call != SECT_NO_CALL &&
	       run->calls[event->call].flags & SECT_CALL_THREAD_SETUP;
}

// RCU and the scheduler link objects into per-CPU lists, which only look shared.
static bool is_scheduling(const struct coverage *coverage, const struct run *run,
			  const struct sect_event *event)
{
	const struct source_frame *frame = describe_frame(coverage->symtab, run, event);

	return access_is_machinery(coverage->symtab, event) ||
	       (frame && frame->file && g_str_has_prefix(frame->file, "kernel/rcu/"));
}

// A page's descriptor is never allocated anew, so two users of one page in turn seem to share it.
static bool is_bookkeeping(const struct coverage *coverage, const struct run *run,
			   const struct sect_event *event)
{
	return event->addr - VMEMMAP_START < VMEMMAP_BYTES || is_scheduling(coverage, run, event) ||
	       event_is_in_allocator(coverage->symtab, run, event);
}

static void judge_reach(struct coverage *coverage, struct run *run, const struct conflict *conflict)
{
	const struct sect_event *a = &run->events[conflict->first],
				*b = &run->events[conflict->second];
	uint64_t pair = conflict_pair(run, conflict);

	if (conflict->flags & CONFLICT_UNPUBLISHED ||
	    (!event_is_access(a) && !event_is_access(b)) || marks_of(coverage, pair) & PAIR_JUDGED)
		return;
	coverage_mark(coverage, pair, PAIR_JUDGED);

	bool bookkeeping = is_bookkeeping(coverage, run, a) || is_bookkeeping(coverage, run, b);
	unsigned alike = 0;

	// Each kind has its own room, so that the kernel's books crowd nothing out.
	array_each(struct unreachable, entry, coverage->unreachable)
		alike += entry->bookkeeping == bookkeeping;
	if (alike < MAX_UNREACHABLE)
		g_array_append_vals(coverage->unreachable,
				    &(struct unreachable){ run_ref(run), conflict->first,
							   conflict->second, bookkeeping },
				    1);
}

void coverage_add(struct coverage *coverage, struct run *run, const GArray *backtracks)
{
	unsigned callers = call_table_add(&coverage->table, run);

	array_each(struct backtrack, backtrack, backtracks) {
		const struct conflict *conflict = &backtrack->conflict;
		const struct sect_event *a = &run->events[conflict->first],
					*b = &run->events[conflict->second];
		unsigned marks = order_mark(run, conflict);
		// Threads that share nothing are not made racers by what the kernel does behind
		// main(), or by starting and ending.
		bool among_racers = (callers == 1 || (is_task(run, a->thread) &&
						      (is_task(run, b->thread) || a->thread))) &&
				    !(is_thread_setup(run, a) && is_thread_setup(run, b));

		if (backtrack->blocks)
			continue;
		if (backtrack->reach != REACH_ORDERED || backtrack->splits_section)
			marks |= PAIR_CONCURRENT | (among_racers ? PAIR_AMONG_RACERS : 0);
		coverage_mark(coverage, conflict_pair(run, conflict), marks);
		if (backtrack->splits_section && !coverage->has_two_cpus)
			judge_reach(coverage, run, conflict);
	}
}

static bool is_plain(const struct coverage *coverage, const struct run *run, uint32_t index)
{
	if (is_scheduling(coverage, run, &run->events[index]))
		return false;
	return run->events[index].kind >= SECT_FREE
		       ? run->events[index].kind == SECT_FREE
		       : access_marking(coverage->symtab, run, index) == MARKING_PLAIN;
}

bool unreachable_matters(const struct coverage *coverage, const struct unreachable *entry)
{
	return !coverage->symtab || is_plain(coverage, entry->run, entry->first) ||
	       is_plain(coverage, entry->run, entry->second);
}

char *unreachable_describe(const struct coverage *coverage, const struct unreachable *entry)
{
	const struct run *run = entry->run;
	const struct sect_event *a = &run->events[entry->first], *b = &run->events[entry->second];
	g_autofree char *object = describe_shared(coverage->symtab, run, a, b);
	g_autofree char *first = describe_place(coverage->symtab, run, a);
	g_autofree char *second = describe_place(coverage->symtab, run, b);

	return g_strdup_printf("%s%s%s in %s, %s in %s", object ?: "", object ? ": " : "",
			       describe_kind(a), first, describe_kind(b), second);
}

GPtrArray *coverage_out_of_reach(const struct coverage *coverage)
{
	GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);

	array_each(struct unreachable, entry, coverage->unreachable) {
		if (entry->bookkeeping || !unreachable_matters(coverage, entry))
			continue;

		g_autofree char *text = unreachable_describe(coverage, entry);
		g_autofree char *reversed = unreachable_describe(
			coverage, &(struct unreachable){ entry->run, entry->second, entry->first });

		if (!g_ptr_array_find_with_equal_func(texts, text, g_str_equal, NULL) &&
		    !g_ptr_array_find_with_equal_func(texts, reversed, g_str_equal, NULL))
			g_ptr_array_add(texts, g_steal_pointer(&text));
	}
	return texts;
}
