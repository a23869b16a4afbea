// SPDX-License-Identifier: GPL-2.0-or-later
// Which part of a program to search, read from the system calls of one untraced run.
#pragma once

#include "run/run.h"

struct scopes {
	struct sect_scope one; // one copy of the program's loop, or all of a program without one
	struct sect_scope two; // two copies, or all of them; or twice the rounds of threads
	bool has_two; // the program runs several
};

/** The scope of the untraced run, with @flags added. */
struct sect_scope scope_for_probe(const struct program *program, unsigned flags);
/** If @probe ended too soon to tell set-up from an endless loop, lengthen it and return true. */
bool scope_lengthen_probe(struct sect_scope *scope, const struct run *probe);
/** The scopes that @probe, a run in scope_for_probe(@flags), suggests. */
struct scopes scopes_from_probe(const struct run *probe, const struct program *program,
				unsigned flags);
/** The same, with no loop of forks taken to stand for its iterations. */
struct scopes scopes_of_whole(const struct run *probe, const struct program *program,
			      unsigned flags);

/**
 * @probe saw only the first iterations of a loop. If later ones may do something else, make @scope,
 * which was the probe's, that of a run that goes further, and return true.
 */
bool scope_probe_more_iterations(struct sect_scope *scope, const struct scopes *scopes,
				 const struct run *probe, const struct program *program);
/** Whether that @longer run shows that the first iteration cannot stand for the program. */
bool scope_iterations_differ(const struct run *probe, const struct run *longer);

/** If one call filled the log of @run, leave calls of its number untraced, and return true. */
bool scope_skip_huge_call(struct sect_scope *scope, const struct run *run);
bool scope_skips_call(const struct sect_scope *scope, unsigned nr);
/** If the points before @run's first thread would slow every run, leave them out of @scope, and
 * return true. */
bool scope_skip_set_up(struct sect_scope *scope, const struct run *run);
/** If @run was cut short by endless calls, give @scope a smaller budget, and return true. */
bool scope_shorten(struct sect_scope *scope, const struct run *run);

/** A call of @probe whose like @run never made because its budget ended first; or NULL. */
const struct sect_call *scope_cut_call(const struct run *probe, const struct run *run);

/** A sentence on what a run in @scope leaves out, or NULL if it covers the whole program. */
char *scope_describe(const struct sect_scope *scope);
