// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/types.h"

#define MAX_ANONYMOUS_DEPTH 8

struct types {
	struct dwarf *dwarf;
	GHashTable *by_die;
	GStringChunk *names;
};

static void type_free(void *data)
{
	struct type *type = data;

	g_clear_pointer(&type->members, g_array_unref);
	g_free(type);
}

struct types *types_create(struct dwarf *dwarf)
{
	struct types *types = g_new0(struct types, 1);

	types->dwarf = dwarf;
	types->by_die = g_hash_table_new_full(NULL, NULL, NULL, type_free);
	types->names = g_string_chunk_new(4096);
	return types;
}

void types_destroy(struct types *types)
{
	if (!types)
		return;
	g_hash_table_unref(types->by_die);
	g_string_chunk_free(types->names);
	g_free(types);
}

static uint64_t element_count(struct types *types, Dwarf_Die array)
{
	uint64_t count = 1;

	die_each_child(types->dwarf, range, array)
		count *= die_number(range, DW_AT_count,
				    die_number(range, DW_AT_upper_bound, -1) + 1);
	return count;
}

static void read_type(struct types *types, Dwarf_Die die, struct type *type)
{
	unsigned tag = die_tag(die);
	uint64_t target = die_reference(die, DW_AT_type);
	const char *name = die_name(die);

	switch (tag) {
	case DW_TAG_typedef:
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		*type = *type_get(types, target);
		type->members = NULL;
		type->is_volatile |= tag == DW_TAG_volatile_type;
		if (type->kind == TYPE_RECORD && !type->name)
			type->name = name;
		break;
	case DW_TAG_pointer_type:
		*type = (struct type){ TYPE_POINTER, .size = sizeof(uint64_t), .target = target };
		break;
	case DW_TAG_array_type:
		type->size = type_get(types, target)->size * element_count(types, die);
		type->kind = TYPE_ARRAY;
		type->target = target;
		break;
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		type->kind = die_has(die, DW_AT_declaration) ? TYPE_SCALAR : TYPE_RECORD;
		type->size = die_number(die, DW_AT_byte_size, 0);
		type->die = die_offset(die);
		if (name) {
			g_autofree char *full = g_strconcat(
				tag == DW_TAG_union_type ? "union " : "struct ", name, NULL);

			type->name = g_string_chunk_insert_const(types->names, full);
		}
		break;
	default:
		type->size = die_number(die, DW_AT_byte_size, 0);
	}
}

const struct type *type_get(struct types *types, uint64_t die)
{
	struct type *type = g_hash_table_lookup(types->by_die, GSIZE_TO_POINTER(die));

	if (type)
		return type;
	// It is entered first, so that a cycle in a damaged file ends at void.
	type = g_new0(struct type, 1);
	g_hash_table_insert(types->by_die, GSIZE_TO_POINTER(die), type);

	g_auto(Dwarf_Die) entry = die_at(types->dwarf, die);

	if (entry)
		read_type(types, entry, type);
	return type;
}

static struct type_member read_member(Dwarf_Die die)
{
	struct type_member member = {
		.name = die_name(die),
		.offset = die_number(die, DW_AT_data_member_location, 0),
		.type = die_reference(die, DW_AT_type),
	};
	uint64_t bits = die_number(die, DW_AT_bit_size, 0);

	if (bits) {
		uint64_t first = die_number(die, DW_AT_data_bit_offset, member.offset * 8);

		member.offset = first / 8;
		member.bitfield_bytes =
			die_number(die, DW_AT_byte_size, (first % 8 + bits + 7) / 8);
	}
	return member;
}

const GArray *type_members(struct types *types, const struct type *record)
{
	struct type *type = (struct type *)type_get(types, record->die);

	if (type->members)
		return type->members;

	g_auto(Dwarf_Die) entry = die_at(types->dwarf, record->die);

	type->members = g_array_new(false, false, sizeof(struct type_member));
	die_each_child(types->dwarf, die, entry) {
		if (die_tag(die) != DW_TAG_member)
			continue;

		struct type_member member = read_member(die);

		g_array_append_val(type->members, member);
	}
	return type->members;
}

static const struct type_member *find_member(struct types *types, const struct type *record,
					     const char *name, uint64_t *offset, unsigned depth)
{
	array_each(struct type_member, member, type_members(types, record)) {
		const struct type_member *found = streq(member->name, name) ? member : NULL;

		if (!member->name && depth)
			found = find_member(types, type_get(types, member->type), name, offset,
					    depth - 1);
		if (found) {
			*offset += member->offset;
			return found;
		}
	}
	return NULL;
}

const struct type *type_find_member(struct types *types, const struct type *record,
				    const char *name, uint64_t *offset)
{
	const struct type_member *member =
		find_member(types, record, name, offset, MAX_ANONYMOUS_DEPTH);

	return member && !member->bitfield_bytes ? type_get(types, member->type) : NULL;
}

bool type_is_lock(const struct type *type)
{
	static const char *const lock_types[] = {
		"struct spinlock", "struct raw_spinlock", "rwlock_t", "struct rwlock",
		"struct mutex",    "struct rw_semaphore", NULL,
	};

	return type->name && g_strv_contains(lock_types, type->name);
}
