// SPDX-License-Identifier: GPL-2.0-or-later
// What debuginfo.c and variables.c share.
#pragma once

#include "symbols/debuginfo.h"

// Deeper than any real nest of blocks and inlined calls; it bounds recursion on a damaged file.
#define MAX_NESTING 200

struct unit {
	uint64_t address_base; // where its part of .debug_addr starts, or 0
	uint64_t die;
	GPtrArray *files; // NULL until it is loaded
	GArray *rows; // struct line_row
	GArray *functions; // struct span
	GArray *globals; // struct global
};

struct function {
	uint64_t die;
	struct unit *unit;
	GArray *bodies; // struct body, each after its parent
	GArray *variables; // NULL until they are asked for
};

struct debuginfo {
	struct dwarf *dwarf;
	struct image *image;
	GArray *units, *spans;
	GHashTable *functions; // by the offset of the DIE
	GStringChunk *paths;
};

static inline GArray *new_array(size_t size, void *clear)
{
	GArray *array = g_array_new(false, false, size);

	g_array_set_clear_func(array, clear);
	return array;
}

static inline GArray *ranges_of(Dwarf_Die die)
{
	GArray *ranges = new_array(sizeof(struct address_range), NULL);

	die_ranges(die, ranges);
	return ranges;
}

/** The function whose code holds @address, or NULL. */
struct function *debuginfo_function_at(struct debuginfo *info, uint64_t address);
