// SPDX-License-Identifier: GPL-2.0-or-later
// What a search has and has not exercised: the evidence behind its verdict.
#pragma once

#include "analysis/backtrack.h"
#include "analysis/call_table.h"

/** A conflict in the middle of a section that cannot be preempted, on a guest with one CPU. */
struct unreachable {
	struct run *run;
	uint32_t first, second;
	bool bookkeeping; // of the scheduler, of RCU or of an allocator; or in a struct page
};

/** Read-only outside coverage.c. */
typedef struct coverage {
	struct call_table table;
	GArray *unreachable; // struct unreachable
	bool has_two_cpus; // so nothing is out of reach; its creator sets this

	struct symtab *symtab;
	struct internals *internals;
	GHashTable *pairs; // to their enum pair_mark
} coverage;

struct coverage *coverage_create(struct symtab *st);
void coverage_destroy(struct coverage *coverage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(coverage, coverage_destroy)

/** Take in @run, whose backtracks_find() is @backtracks. */
void coverage_add(struct coverage *coverage, struct run *run, const GArray *backtracks);

/** Names the two instructions of @conflict and their threads, whichever came first. */
uint64_t conflict_pair(const struct run *run, const struct conflict *conflict);

enum pair_mark {
	PAIR_ONE_ORDER = 1 << 0, // a run's log has shown it
	PAIR_OTHER_ORDER = 1 << 1,
	PAIR_CONCURRENT = 1 << 2, // in some run, happens-before did not order it
	PAIR_AMONG_RACERS = 1 << 3, // the program's threads, or its only one and the kernel
	PAIR_DUE = 1 << 4, // a schedule within the bound would reverse it
	PAIR_ATTEMPTED = 1 << 5, // such a schedule has run
	PAIR_JUDGED = 1 << 6, // for whether it is out of reach
};
/** Does nothing if @pair is 0. */
void coverage_mark(struct coverage *coverage, uint64_t pair, unsigned marks);

/** Pairs of instructions that conflict. The four counts after @seen add up to it. */
struct conflict_counts {
	unsigned ordered; // by synchronisation, in every run
	unsigned seen; // the others
	unsigned reversed; // logs have shown both orders
	unsigned one_order; // the schedule for the other order ran, and the code took another path
	unsigned untried;
	unsigned beyond_bound;
	bool shared; // one that was seen is between racers
	bool raced; // and a schedule that reverses it has run
};
struct conflict_counts coverage_count(const struct coverage *coverage);

/** False if both sides are marked or exempt, as atomics are, and so are meant to race. */
bool unreachable_matters(const struct coverage *coverage, const struct unreachable *entry);
/** "struct a.b: read in f (a.c:1), write in g (a.c:2)". */
char *unreachable_describe(const struct coverage *coverage, const struct unreachable *entry);
/** A new array of the distinct descriptions of those that matter and are no bookkeeping. */
GPtrArray *coverage_out_of_reach(const struct coverage *coverage);
