// SPDX-License-Identifier: GPL-2.0-or-later
// The evidence on what an address points into. Each function adds what it finds to @candidates.
#pragma once

#include "symbols/internal.h"
#include "symbols/path.h"

/** An empty GArray of struct type_candidate. */
GArray *type_candidates_new(void);
void type_candidates_add(GArray *candidates, struct type_candidate type_candidate);

void propose_global(struct symtab *st, uint64_t address, bool indexed, GArray *candidates);
/** From the machine code of @site's function, and of its callers. */
void propose_site(struct symtab *st, const struct access_site *site, GArray *candidates);
/** From the expression at @site's line and column. */
void propose_source(struct symtab *st, const struct access_site *site, GArray *candidates);

/** NULL unless just one global has this @name. */
const struct type *type_of_global(struct symtab *st, const char *name);
/** The statements that an instruction comes from, through all that was inlined. */
char *source_around(struct symtab *st, uint64_t address);
/** Whether @site checks one load or store that the compiler itself instrumented. */
bool is_plain_check(struct symtab *st, const struct access_site *site);
