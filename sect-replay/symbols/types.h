// SPDX-License-Identifier: GPL-2.0-or-later
// C types as DWARF gives them, with typedefs and qualifiers looked through.
#pragma once

#include "symbols/die.h"

enum type_kind {
	TYPE_SCALAR, // void, functions and what is only declared too, with a size of 0
	TYPE_POINTER,
	TYPE_ARRAY, // of any number of dimensions; a flexible one has a size of 0
	TYPE_RECORD, // a struct or a union
};

struct type {
	enum type_kind kind;
	const char *name; // "struct key", or the typedef of a record without a tag; or NULL
	uint64_t size;
	bool is_volatile;
	uint64_t target; // the DIE of what is pointed to, or of the element
	uint64_t die;
	GArray *members; // use type_members()
};

struct type_member {
	const char *name; // NULL for an anonymous struct or union
	uint64_t offset, type;
	uint64_t bitfield_bytes; // how many bytes a bit field touches; 0 for other members
};

struct types;
struct types *types_create(struct dwarf *dwarf);
void types_destroy(struct types *types);

/** The type whose DIE is at @die. Never NULL: 0 is void. */
const struct type *type_get(struct types *types, uint64_t die);
/** The struct type_member of a record, in order. */
const GArray *type_members(struct types *types, const struct type *record);
/** The type of member @name, whose offset is added to *@offset. NULL for a bit field too. */
const struct type *type_find_member(struct types *types, const struct type *record,
				    const char *name, uint64_t *offset);
bool type_is_lock(const struct type *type);
