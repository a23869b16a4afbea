// SPDX-License-Identifier: GPL-2.0-or-later
// Which part of a program to search, read from the system calls of one untraced run.
#pragma once

#include "run/run.h"

struct scopes {
	struct sect_scope one; // one copy of the program's loop, or all of a program without one
	struct sect_scope two; // two copies, or all of them
	bool has_two; // the program runs several
};

/** The scope of the untraced run, with @flags added. */
struct sect_scope scope_for_probe(unsigned flags);
/** If @probe ended too soon to tell set-up from an endless loop, lengthen it and return true. */
bool scope_lengthen_probe(struct sect_scope *scope, const struct run *probe);
/** The scopes that @probe, a run in scope_for_probe(@flags), suggests. */
struct scopes scopes_from_probe(const struct run *probe, const struct program *program,
				unsigned flags);

/** If the points before @run's first thread would slow every run, leave them out of @scope, and
 * return true. */
bool scope_skip_set_up(struct sect_scope *scope, const struct run *run);
/** If @run was cut short by endless calls, give @scope a smaller budget, and return true. */
bool scope_shorten(struct sect_scope *scope, const struct run *run);

/** A call of @probe whose like @run never made because its budget ended first; or NULL. */
const struct sect_call *scope_cut_call(const struct run *probe, const struct run *run);

/** A sentence on what a run in @scope leaves out, or NULL if it covers the whole program. */
char *scope_describe(const struct sect_scope *scope);
