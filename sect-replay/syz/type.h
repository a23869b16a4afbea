// SPDX-License-Identifier: GPL-2.0-or-later
// What the descriptions say of calls and their arguments. All of it lives as long as the table.
#pragma once

#include "abi/syz/code.h"
#include "syz/table.h"

enum syz_type_kind {
	TYPE_INT,
	TYPE_POINTER,
	TYPE_VMA,
	TYPE_BYTES,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_ARRAY,
};

enum syz_int_role {
	INT_FREE, // any number; those in @choices are the likely ones
	INT_CONST, // @value
	INT_LEN, // of @target: in elements if that is an array, else in bytes
	INT_SIZE, // of @target, in bytes
	INT_OFFSET, // of @target
	INT_PROC, // @value + @per_process * the process + what the text says
	INT_RESOURCE,
};

enum syz_bytes_role {
	BYTES_BLOB,
	BYTES_STRING,
	BYTES_CHARS, // a string with no NUL
	BYTES_PATH,
};

enum syz_direction {
	DIRECTION_IN,
	DIRECTION_OUT,
	DIRECTION_INOUT,
};

struct syz_range {
	uint64_t first, last;
};

struct syz_field {
	const char *name; // or NULL
	const struct syz_type *type;
	bool given; // written even where the struct is an output
};

struct syz_type {
	enum syz_type_kind kind;
	bool varies; // in size; else:
	uint64_t size;
	unsigned align;

	// Integers
	enum syz_int_role role;
	enum code_format format;
	unsigned bits; // of a bitfield, else 0
	uint64_t value, per_process; // @value is also a resource's default
	const char *target; // a field's name; "" for the whole struct; NULL for the field before
	GArray *choices; // struct syz_range, or NULL
	bool combine; // the choices are flags
	const char *resource;
	const struct syz_type *parent; // a wider resource, or NULL

	// Bytes
	enum syz_bytes_role text;
	GPtrArray *strings; // the usual values, or NULL

	// Pointers and arrays
	const struct syz_type *element;
	enum syz_direction direction;
	bool optional;
	uint64_t count; // unless it varies

	// Structs and unions
	GArray *fields; // struct syz_field
	bool packed;
	unsigned tail_align; // the size is rounded up to this
};

struct syz_signature {
	const char *name;
	const char *group; // the name of its file, without folder and extension
	const struct syz_type *args; // a struct
	const struct syz_type *result; // a resource, or NULL
	bool manual; // the fuzzer does not make this call up
};

/** The description of the call @name, or NULL. */
const struct syz_signature *syz_table_find(const struct syz_table *table, const char *name);
/** All struct syz_signature, sorted by name. */
const GPtrArray *syz_table_signatures(const struct syz_table *table);
/** The type of an "ANY=" pointee. */
const struct syz_type *syz_table_any(const struct syz_table *table);
/** The number of the system call or enum code_helper behind the call @name, or -1. */
int syz_call_number(const char *name);

/** Whether the resource @type is @wanted, or a narrower kind of it. */
static inline bool syz_resource_is(const struct syz_type *type, const struct syz_type *wanted)
{
	while (type && !streq(type->resource, wanted->resource))
		type = type->parent;
	return type;
}

static inline const struct syz_field *syz_type_field(const struct syz_type *type, unsigned index)
{
	return &g_array_index(type->fields, struct syz_field, index);
}

/** The index of the field or alternative called @name, or -1. */
int syz_type_find_field(const struct syz_type *type, const char *name);

/** Lays out the fields of a struct, one after another. */
struct syz_placer {
	uint64_t offset; // of the field placed last
	uint64_t end;
	unsigned shift; // of that field, if it is a bitfield
	unsigned bits_used;
};
void syz_place_field(struct syz_placer *placer, const struct syz_type *in,
		     const struct syz_type *field, uint64_t size);

static inline uint64_t syz_round_up(uint64_t size, uint64_t align)
{
	return align > 1 ? (size + align - 1) / align * align : size;
}
