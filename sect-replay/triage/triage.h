// SPDX-License-Identifier: GPL-2.0-or-later
// From crashes to results on disk. triage/summary.h turns those into findings.
#pragma once

#include "run/session.h"
#include "syz/table.h"
#include "triage/crash.h"
#include "triage/result.h"

struct triage_opts {
	const char *out_dir;
	struct kernel *kernel;
	const struct syz_table *table;
	char **descriptions; // that @table was loaded from
	char **corpora; // to generate programs from, for a crash that has none; or NULL
	unsigned jobs; // guests side by side, at least 1
	unsigned budget_seconds; // of search for each crash; shrinking may take as long again
	uint64_t seed;
};

/**
 * Work on those of @crashes that have no result yet, in order, each in a process of its own.
 * Whatever goes wrong with one crash goes into its result.
 */
struct sr_error *triage_crashes(const struct triage_opts *opts, const GPtrArray *crashes);

/** Reproduce, shrink and explain @crash, whose folder is @dir, with @guests side by side. */
struct sr_error *triage_one(const struct triage_opts *opts, const struct crash *crash,
			    unsigned guests, const char *dir, struct result *result);

/** Copy the results in the output folders @dirs into @out_dir, keeping the better of any two. */
struct sr_error *triage_merge(char *const *dirs, const char *out_dir);
