// SPDX-License-Identifier: GPL-2.0-or-later
// Fixes of a deadlock. Its cycle is broken once one of its calls no longer asks for the one lock
// while it holds the other.
#pragma once

#include "trace/anchor.h"

/** One link of the cycle. Locks go by their names, which are the same on another build. */
struct nesting {
	struct trace_anchor request;
	const char *held, *wanted;
};

/** A new GArray of the struct nesting of @run's deadlock, if it has one. @trace owns the strings.
 */
GArray *nestings_find(struct symtab *st, const struct run *run, struct trace *trace);

/** What runs on another kernel have shown of one of those. */
struct nesting_evidence {
	bool nested; // the call asked for the one while it held the other
	bool ended; // it ran to its end, in a run in which both names are known
};

void nesting_observe(const struct nesting *nesting, struct symtab *st, struct anchor_index *index,
		     const struct run *run, struct nesting_evidence *evidence);
