// SPDX-License-Identifier: GPL-2.0-or-later
// What quiet runs on a new kernel show about a race, and whether that amounts to a fix.
#pragma once

#include "verify/verify.h"
#include "verify/race_window.h"

typedef struct evidence evidence;
/** @st is the new kernel's. Both must outlive the result. */
struct evidence *evidence_new(struct symtab *st, const struct verify_control *control);
void evidence_free(struct evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(evidence, evidence_free)

/** Take in a run that neither failed nor was in trouble. */
void evidence_observe(struct evidence *evidence, const struct run *run);

/** A window that can no longer be preempted, and has no lock that both sides take; or NULL. */
const struct race_window *evidence_atomic_window(const struct evidence *evidence,
						 const struct replay *replay);

/** The kind of evidence for a fix (see struct verify_result), or NULL. Always sets *@reason. */
const char *evidence_weigh(const struct evidence *evidence, const struct replay *replay,
			   char **reason);
