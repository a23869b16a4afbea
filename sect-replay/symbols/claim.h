// SPDX-License-Identifier: GPL-2.0-or-later
// The evidence on what an address points into. Each claim_*() adds what it finds to @claims.
#pragma once

#include "symbols/internal.h"
#include "symbols/path.h"

/** An empty GArray of struct claim. */
GArray *claims_new(void);
void claims_add(GArray *claims, struct claim claim);

void claim_global(struct symtab *st, uint64_t address, bool indexed, GArray *claims);
/** From the machine code of @site's function, and of its callers. */
void claim_site(struct symtab *st, const struct access_site *site, GArray *claims);
/** From the expression at @site's line and column. */
void claim_source(struct symtab *st, const struct access_site *site, GArray *claims);

/** NULL unless just one global has this @name. */
const struct type *type_of_global(struct symtab *st, const char *name);
/** The statements that an instruction comes from, through all that was inlined. */
char *source_around(struct symtab *st, uint64_t address);
/** Whether @site checks one load or store that the compiler itself instrumented. */
bool is_plain_check(struct symtab *st, const struct access_site *site);
