// SPDX-License-Identifier: GPL-2.0-or-later
// A call's values matched with their types: defaults filled in, and everything given a place.
#pragma once

#include "syz/prog.h"
#include "syz/type.h"

typedef struct syz_node {
	const struct syz_type *type;
	struct syz_value *value; // NULL where the text leaves the default
	struct syz_node *parent; // NULL for the root, a struct that holds the arguments
	GPtrArray *children; // fields, elements, the alternative, or the pointee
	unsigned index; // of the field, element or alternative that this is
	bool output; // it is not written before the call
	uint64_t offset, size; // within the parent
	unsigned shift; // of a bitfield
} syz_node;

/**
 * The result points into @call. A call with no description is bound only if its text says
 * everything. Errors do not name the call.
 */
struct sr_error *syz_bind(const struct syz_table *table, const struct syz_call *call,
			  struct syz_node **ret);
void syz_node_free(struct syz_node *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(syz_node, syz_node_free)

/** What AUTO stands for in an integer @node. */
struct sr_error *syz_node_auto(const struct syz_node *node, uint64_t *ret);
/** The contents of a @node of bytes, which zeros may follow. */
const void *syz_node_bytes(const struct syz_node *node, size_t *len);
