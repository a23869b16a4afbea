// SPDX-License-Identifier: GPL-2.0-or-later
// What each call of a run touched, under names that hold from run to run.
//
// A global is named by its address. A field is named by the place that allocated its object, and by
// its offset. Memory that the program's calls did not allocate has no name.
#pragma once

#include "fuzz/feedback.h"

#define MAX_GUARDS 8

enum touch_kind {
	TOUCH_READ,
	TOUCH_WRITE,
	TOUCH_FREE, // also when the object is given to RCU
	TOUCH_SYNC, // asks for a lock, or steps a count that stays above zero
	// Asks for one lock while it holds another. @location names the two, and @value their
	// order.
	TOUCH_NESTING,
};

/**
 * The locks and references that are held at an access. Each is named by its field, and by whether
 * that lies in the accessed object, in another of the same owner, or elsewhere. A counted reference
 * is like a shared lock, and who has dropped the last one holds it exclusively.
 */
struct guards {
	unsigned n;
	struct guard {
		uint32_t name;
		bool is_shared, is_reference;
	} held[MAX_GUARDS];
};

struct touch {
	uint64_t location; // or 0; for a free, it is @object_kind
	uint64_t object_kind, object; // the name and the address of its object, or 0
	uint64_t value;
	uint64_t flipped; // the bits that an atomic update changed, where we know what was there
	uint32_t variety; // a hash of the state: its location and value, and how its call ended
	uint32_t event, place;
	uint32_t code; // its pc; but all frees have one pc, so for them a hash of @object_kind
	unsigned owner; // one more than the index of the call whose result stands for @object, or 0
	enum touch_kind kind;
	bool has_value, is_pointer;
	bool is_own; // its call has allocated @object
	bool bounds_use; // it is its call's first or last touch of @object, for all that we know
	struct guards guards;
};

struct footprint {
	GArray *touches; // struct touch
	// A bit for each earlier call of the program that allocated or wrote what this one found,
	// or whose result it uses; and for those that they need in turn.
	uint64_t needs;
};

typedef struct footprints {
	struct footprint *of_call; // by the index of the run's call
	size_t n_calls;
	const struct touch **of_event; // each may be NULL
} footprints;

/** See feedback_match_calls() for @indexes. */
struct footprints *footprints_create(const struct run *run, const struct syz_prog *prog,
				     const unsigned *indexes, struct internals *internals);
void footprints_free(struct footprints *footprints);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(footprints, footprints_free)

/** Whether others can know the memory of @touch by its name. */
static inline bool touch_is_named(const struct touch *touch)
{
	return touch->location && !touch->is_own;
}

/** Whether a reference (or else a lock) keeps the holders of @a and @b apart. */
bool guards_exclude(const struct guards *a, const struct guards *b, bool by_reference);
