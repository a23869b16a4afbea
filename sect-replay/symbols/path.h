// SPDX-License-Identifier: GPL-2.0-or-later
// From an offset in a type to the members that lead there.
#pragma once

#include "symbols/types.h"

/** Evidence that an address lies @offset bytes into an object of @type. */
struct type_candidate {
	const struct type *type;
	uint64_t offset;
	bool indexed; // a computed index was added as well
	const char *global; // the object's name, if it is a global
};

struct path_query {
	const GArray *candidates; // struct type_candidate, all about one address
	uint32_t size; // of the access; 0 for a lock
	bool to_scalar; // go on through records that only wrap one, such as atomic_t
	const char *source; // the text around the access, or NULL: it tells a union's members apart
};

typedef struct path {
	struct type_candidate outer; // the fullest candidate
	char *name; // "struct key.flags"
	const struct type *leaf; // NULL if several members remain possible
	bool is_volatile;
} path;
void path_clear(struct path *path);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(path, path_clear)

/** Name what the candidates point at. False if none covers the access, or if they disagree. */
bool path_find(struct types *types, const struct path_query *query, struct path *ret);
