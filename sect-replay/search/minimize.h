// SPDX-License-Identifier: GPL-2.0-or-later
// Drop every switch that a failure does not need.
#pragma once

#include "search/session.h"

/**
 * Replace the failed canonical run *@run and its *@rules with the smallest that were found to
 * fail the same way. They stay a valid pair after an error or Ctrl-C. Adds to *@runs.
 */
struct sr_error *minimize_schedule(struct session *session, struct run **run, GArray **rules,
				   unsigned *runs);
