// SPDX-License-Identifier: GPL-2.0-or-later
// Drop every switch that a failure does not need.
#pragma once

#include "run/session.h"

/**
 * Replace the failed canonical run *@run and its *@rules with the smallest that were found to
 * fail the same way. They stay a valid pair after an error or Ctrl-C. Adds to *@runs.
 */
struct sr_error *minimize_schedule(struct session *session, struct run **run, GArray **rules,
				   unsigned *runs);

/**
 * After minimize_schedule(): take a failure of another title instead, if that needs just one
 * preemption and its race is on an object that this one's is confirmed to be on.
 */
struct sr_error *minimize_across_titles(struct session *session, struct run **run, GArray **rules,
					unsigned *runs);
