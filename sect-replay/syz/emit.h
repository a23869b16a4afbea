// SPDX-License-Identifier: GPL-2.0-or-later
// The operations of one call: its stores, its arguments, and what is read back.
#pragma once

#include "syz/bind.h"

typedef struct emitter {
	GArray *ops; // struct code_op
	GByteArray *bytes;
	GHashTable *slots; // a result -> its slot
	GArray *taken; // struct syz_range: where the text itself puts data
	uint64_t next_free; // for &AUTO
	unsigned process;
} emitter;

void emitter_init(struct emitter *e);
void emitter_clear(struct emitter *e);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(emitter, emitter_clear)

/** Keep &AUTO out of the memory that the call bound at @node names. Precedes all emitting. */
void emitter_reserve(struct emitter *e, const struct syz_node *node);
/** The slot of @result, which is 0 for no result. */
struct sr_error *emitter_slot(struct emitter *e, unsigned result, unsigned *ret);
/** Add the operations of the call bound at @root. The last CODE_ARGS are its arguments. */
struct sr_error *emitter_add_call(struct emitter *e, const struct syz_node *root);
