// SPDX-License-Identifier: GPL-2.0-or-later
// The program's calls over all the runs of a search: how each ended, and which overlapped.
#pragma once

#include "run/run.h"

struct symtab;

/** One of the program's calls, over all runs. */
struct call_outcome {
	char *thread;
	const char *name;
	unsigned occurrence;
	uint32_t request; // of an ioctl; else 0
	GArray *errnos; // int: each that it has ended with, 0 for success
	bool unfinished; // in some run it never returned
};

/** Two calls of which one ran in the middle of the other. */
struct overlap {
	char *first, *second; // such as "thread 1 keyctl"
};

struct call_table {
	GPtrArray *calls; // struct call_outcome, in the order first seen
	GPtrArray *overlaps; // struct overlap

	struct symtab *symtab;
	GHashTable *call_index, *known;
};

void call_table_init(struct call_table *table, struct symtab *st);
void call_table_clear(struct call_table *table);
/** Returns how many of the program's threads made calls of their own in @run, up to two. */
unsigned call_table_add(struct call_table *table, const struct run *run);
