// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/coverage.h"

#include "abi/point.h"
#include "analysis/describe.h"
#include "analysis/marking.h"
#include "analysis/missing.h"
#include "analysis/subject.h"

#define MAX_LISTED 200
#define MAX_UNREACHABLE 64
// Where x86-64 keeps each struct page. KASAN rules out a randomised layout.
#define VMEMMAP_START 0xffffea0000000000ULL
#define VMEMMAP_BYTES (1ULL << 40)

enum pair_state {
	PAIR_LOW_FIRST = 1 << 0, // seen with the lower address first
	PAIR_HIGH_FIRST = 1 << 1,
	PAIR_COUNTED = 1 << 2,
	PAIR_TRIED = 1 << 3,
	PAIR_JUDGED = 1 << 4, // for whether it is out of reach
};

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

struct coverage *coverage_create(struct symtab *st)
{
	struct coverage *new = g_new(struct coverage, 1);

	*new = (struct coverage){
		.calls = g_ptr_array_new_with_free_func(call_outcome_free),
		.overlaps = g_ptr_array_new_with_free_func(overlap_free),
		.unreachable = g_array_new(FALSE, FALSE, sizeof(struct unreachable)),
		.symtab = st,
		.pairs = g_hash_table_new(NULL, NULL),
		.call_index = g_hash_table_new(NULL, NULL),
		.known = g_hash_table_new(NULL, NULL),
	};
	return new;
}

void coverage_destroy(struct coverage *coverage)
{
	if (!coverage)
		return;
	array_each(struct unreachable, entry, coverage->unreachable)
		run_unref(entry->run);
	g_ptr_array_unref(coverage->calls);
	g_ptr_array_unref(coverage->overlaps);
	g_array_unref(coverage->unreachable);
	g_hash_table_unref(coverage->pairs);
	g_hash_table_unref(coverage->call_index);
	g_hash_table_unref(coverage->known);
	g_free(coverage);
}

static uint64_t swapped(uint64_t pair)
{
	return pair << 32 | pair >> 32;
}

static void *pair_key(uint64_t pair)
{
	return GSIZE_TO_POINTER(sect_mix(0, MIN(pair, swapped(pair))));
}

static unsigned pair_state(const struct coverage *coverage, uint64_t pair)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(coverage->pairs, pair_key(pair)));
}

static unsigned order_bit(uint64_t pair)
{
	return pair <= swapped(pair) ? PAIR_LOW_FIRST : PAIR_HIGH_FIRST;
}

static void add_state(struct coverage *coverage, uint64_t pair, unsigned bits)
{
	const unsigned both = PAIR_LOW_FIRST | PAIR_HIGH_FIRST, done = PAIR_COUNTED | PAIR_TRIED;
	unsigned old = pair_state(coverage, pair), new = old | bits;

	if ((new &both) == both)
		new |= PAIR_TRIED;
	if (new == old)
		return;
	coverage->conflicts_seen += !!(new & ~old &PAIR_COUNTED);
	coverage->conflicts_tried += (new &done) == done && (old & done) != done;
	g_hash_table_insert(coverage->pairs, pair_key(pair), GUINT_TO_POINTER(new));
}

bool coverage_saw_reversed(const struct coverage *coverage, uint64_t pair)
{
	return pair_state(coverage, pair) & order_bit(swapped(pair));
}

void coverage_attempt(struct coverage *coverage, uint64_t pair)
{
	add_state(coverage, pair, PAIR_TRIED);
}

static bool is_task(const struct run *run, unsigned thread)
{
	return run->threads[thread].kind == SECT_THREAD_TASK;
}

static bool is_own_call(const struct run *run, const struct sect_call *call)
{
	return is_task(run, call->thread) && !(call->flags & SECT_CALL_UNTRACED);
}

static uint64_t call_identity(const struct run *run, const struct sect_call *call)
{
	return sect_mix(run->threads[call->thread].name, call->nr);
}

static void add_call(struct coverage *coverage, const struct run *run, const struct sect_call *call)
{
	void *key = GSIZE_TO_POINTER(call_identity(run, call) + call->occurrence);
	struct call_outcome *outcome = g_hash_table_lookup(coverage->call_index, key);
	int error = call_errno(call);

	if (!outcome && coverage->calls->len == MAX_LISTED)
		return;
	if (!outcome) {
		outcome = g_new0(struct call_outcome, 1);
		outcome->thread = describe_thread(coverage->symtab, run, call->thread);
		outcome->name = call_name(call->nr);
		outcome->occurrence = call->occurrence;
		outcome->errnos = g_array_new(FALSE, FALSE, sizeof(int));
		g_ptr_array_add(coverage->calls, outcome);
		g_hash_table_insert(coverage->call_index, key, outcome);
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

static char *call_label(const struct coverage *coverage, const struct run *run,
			const struct sect_call *call)
{
	g_autofree char *thread = describe_thread(coverage->symtab, run, call->thread);

	return is_task(run, call->thread) ? g_strdup_printf("%s %s", thread, call_name(call->nr))
					  : g_steal_pointer(&thread);
}

static void add_overlap(struct coverage *coverage, const struct run *run,
			const struct sect_call *outer, const struct sect_call *inner)
{
	uint64_t key = call_identity(run, outer) + call_identity(run, inner);

	if (coverage->overlaps->len == MAX_LISTED ||
	    !g_hash_table_add(coverage->known, GSIZE_TO_POINTER(key)))
		return;

	struct overlap *overlap = g_new(struct overlap, 1);

	*overlap = (struct overlap){ call_label(coverage, run, outer),
				     call_label(coverage, run, inner) };
	g_ptr_array_add(coverage->overlaps, overlap);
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

static void add_overlaps(struct coverage *coverage, const struct run *run)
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
				add_overlap(coverage, run, all[i].call, all[j].call);
	}
}

// Returns how many of the program's threads made calls of their own, up to two.
static unsigned add_calls(struct coverage *coverage, const struct run *run)
{
	const struct sect_call *first_own = NULL;
	unsigned callers = 0;

	for (const struct sect_call *call = run->calls; call < run->calls + run->n_calls; call++) {
		if (!is_own_call(run, call))
			continue;
		first_own = first_own ?: call;
		callers = MAX(callers, call->thread == first_own->thread ? 1U : 2U);
		add_call(coverage, run, call);
	}
	add_overlaps(coverage, run);
	return callers;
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

	if (conflict->flags != CONFLICT_BOTH_ATOMIC || !event_is_access(a) || !event_is_access(b) ||
	    !is_task(run, a->thread) || !is_task(run, b->thread) ||
	    pair_state(coverage, pair) & PAIR_JUDGED)
		return;
	add_state(coverage, pair, PAIR_JUDGED);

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

void coverage_add(struct coverage *coverage, struct run *run, const GArray *reversals)
{
	unsigned callers = add_calls(coverage, run);

	array_each(struct reversal, reversal, reversals) {
		const struct conflict *conflict = &reversal->conflict;
		unsigned first = run->events[conflict->first].thread,
			 second = run->events[conflict->second].thread;
		uint64_t pair = conflict_pair(run, conflict);
		bool concurrent = reversal->reach <= REACH_TIMED;
		// Threads that share nothing are not made racers by what the kernel does behind
		// main().
		bool among_racers =
			callers == 1 || (is_task(run, first) && (is_task(run, second) || first));

		add_state(coverage, pair, order_bit(pair) | (concurrent ? PAIR_COUNTED : 0));
		coverage->shared |= concurrent && among_racers;
		if (concurrent)
			judge_reach(coverage, run, conflict);
	}
}

static bool is_plain(const struct coverage *coverage, const struct run *run, uint32_t index)
{
	if (is_scheduling(coverage, run, &run->events[index]))
		return false;
	return run->events[index].kind == SECT_FREE ||
	       access_marking(coverage->symtab, run, index) == MARKING_PLAIN;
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
