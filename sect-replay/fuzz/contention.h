// SPDX-License-Identifier: GPL-2.0-or-later
// What the calls of a concurrent run contend for, and so at which points a gap could do harm.
#pragma once

#include "fuzz/gaps.h"

typedef struct contention {
	const struct run *run;
	const struct footprints *footprints;
	uint32_t *last_conflict; // by call: its last access that is in one, or 0
	uint32_t *first_stale_read; // by call: its first read of what another changes, or NO_POINT
	// Two struct touch for each conflict of the lead with what its rival was only expected to
	// do.
	GPtrArray *expected;
} contention;

struct contention *contention_create(const struct run *run, const GArray *backtracks,
				     const struct gap_opts *opts);
void contention_free(struct contention *contention);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(contention, contention_free)

/** Whether a rival that runs just after @lead can do what it could not do after the whole call. */
bool contention_matters_later(const struct contention *contention, const struct touch *lead);
/** Whether @gap, which lies beside the first side of @conflict, tests that conflict. */
bool contention_is_tested(const struct contention *contention, const struct conflict *conflict,
			  const struct gap *gap);
