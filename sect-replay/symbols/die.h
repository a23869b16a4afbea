// SPDX-License-Identifier: GPL-2.0-or-later
// Thin wrappers around libdwarf's DIEs. Damaged or missing information reads as absent.
#pragma once

#include "symbols/address.h"
#include "symbols/compat.h"
#include "symbols/image.h"

struct dwarf {
	Dwarf_Debug dbg;
	Dwarf_Obj_Access_Interface_a access;
	GPtrArray *sections; // const struct section
};

/** NULL if @image has no debug information that can be read. */
struct dwarf *dwarf_open(struct image *image);
void dwarf_close(struct dwarf *dwarf);

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Dwarf_Die, dwarf_dealloc_die, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Dwarf_Attribute, dwarf_dealloc_attribute, NULL)

/** Each of these returns a new DIE, or NULL. */
Dwarf_Die die_at(struct dwarf *dwarf, uint64_t offset);
Dwarf_Die die_next_unit(struct dwarf *dwarf);
Dwarf_Die die_child(Dwarf_Die die);
/** Replace *@die with its next sibling. */
void die_advance(struct dwarf *dwarf, Dwarf_Die *die);

#define die_each_child(dwarf, it, parent) \
	for (g_auto(Dwarf_Die) it = die_child(parent); it; die_advance(dwarf, &it))

unsigned die_tag(Dwarf_Die die);
uint64_t die_offset(Dwarf_Die die);
bool die_has(Dwarf_Die die, unsigned attribute);
/** It lives as long as the image. */
const char *die_name(Dwarf_Die die);
/** A constant or a section offset; @absent if there is none. */
uint64_t die_number(Dwarf_Die die, unsigned attribute, uint64_t absent);
/** The offset of the DIE that @attribute refers to, or 0. */
uint64_t die_reference(Dwarf_Die die, unsigned attribute);
/** Append the struct address_range of @die's code to @ranges. */
void die_ranges(Dwarf_Die die, GArray *ranges);

#define LOCATION_ABSOLUTE (-1)
#define LOCATION_FRAME_BASE (-2)

/**
 * Where a variable is while the pc is in @range, which is empty if that is all of its scope.
 * Take @reg + @offset, load from there if @loads, and add @addend. That is the variable's value
 * if @is_value, and else its address.
 */
struct location {
	struct address_range range;
	int reg; // in DWARF's numbering, or one of the two above
	uint64_t offset, addend;
	bool loads, is_value;
};

/** Append to @locations those entries of @attribute that a struct location can express. */
void die_locations(Dwarf_Die die, unsigned attribute, GArray *locations);
