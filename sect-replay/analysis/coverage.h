// SPDX-License-Identifier: GPL-2.0-or-later
// What a search has and has not exercised: the evidence behind its verdict.
#pragma once

#include "analysis/reversal.h"

struct symtab;

/** One of the program's calls, over all runs. */
struct call_outcome {
	char *thread;
	const char *name;
	unsigned occurrence;
	GArray *errnos; // int: each that it has ended with, 0 for success
	bool unfinished; // in some run it never returned
};

/** Two calls of which one ran in the middle of the other. */
struct overlap {
	char *first, *second; // such as "thread 1 keyctl"
};

/** A conflict between two atomic sections with no lock in common. One CPU cannot interleave them.
 */
struct unreachable {
	struct run *run;
	uint32_t first, second;
	bool bookkeeping; // of the scheduler, of RCU or of an allocator; or in a struct page
};

/** Read-only outside coverage.c. */
typedef struct coverage {
	GPtrArray *calls; // struct call_outcome, in the order first seen
	GPtrArray *overlaps; // struct overlap
	GArray *unreachable; // struct unreachable
	// Pairs of instructions that conflict where the threads could run side by side, and those
	// of them for which the other order was seen or attempted.
	unsigned conflicts_seen, conflicts_tried;
	bool shared; // two of the program's threads, or its only one and the kernel's, had such a
		     // pair

	struct symtab *symtab;
	GHashTable *pairs, *call_index, *known;
} coverage;

struct coverage *coverage_create(struct symtab *st);
void coverage_destroy(struct coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(coverage, coverage_destroy)

/** Take in @run, whose reversals_find() is @reversals. */
void coverage_add(struct coverage *coverage, struct run *run, const GArray *reversals);

/** The two instructions of @conflict, in their order. */
static inline uint64_t conflict_pair(const struct run *run, const struct conflict *conflict)
{
	return (uint64_t)run->events[conflict->first].pc << 32 | run->events[conflict->second].pc;
}

/** Whether some run has had the instructions of @pair in the other order. */
bool coverage_saw_reversed(const struct coverage *coverage, uint64_t pair);
/** Note that a run is about to attempt the other order of @pair. */
void coverage_attempt(struct coverage *coverage, uint64_t pair);

/** False if both sides are marked or exempt, as atomics are, and so are meant to race. */
bool unreachable_matters(const struct coverage *coverage, const struct unreachable *entry);
/** "struct a.b: read in f (a.c:1), write in g (a.c:2)". */
char *unreachable_describe(const struct coverage *coverage, const struct unreachable *entry);
/** A new array of the distinct descriptions of those that matter and are no bookkeeping. */
GPtrArray *coverage_out_of_reach(const struct coverage *coverage);
