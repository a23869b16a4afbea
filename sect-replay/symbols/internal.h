// SPDX-License-Identifier: GPL-2.0-or-later
// The inside of a symtab, for the files that answer its queries.
#pragma once

#include "symbols/debuginfo.h"
#include "symbols/flow.h"
#include "symbols/types.h"

struct symtab {
	struct image *image;
	struct dwarf *dwarf; // NULL if there is none
	struct types *types;
	struct debuginfo *info; // use symtab_debuginfo()
	char *source_dir; // or NULL
	GStringChunk *strings;
	GHashTable *chains; // by address
	GHashTable *sources; // struct source by name
	GHashTable *routines; // by address
	GHashTable *global_types; // by address
	GHashTable *fields; // by the question that was asked; NULL where there was no answer
};

/** A function's code. */
struct routine {
	const struct symbol *symbol;
	struct code *code;
	struct flow *flow; // NULL if the code is not understood
};

struct debuginfo *symtab_debuginfo(struct symtab *st);
/** The routine with the call that returns to @return_address, which is its op *@index; or NULL. */
const struct routine *symtab_call(struct symtab *st, uint64_t return_address, size_t *index);
/** The register that holds the address when @site makes its call, or NO_REG. */
int symtab_address_register(struct symtab *st, const struct access_site *site);
