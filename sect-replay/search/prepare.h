// SPDX-License-Identifier: GPL-2.0-or-later
// The runs ahead of a search: they find its scope, and whether its runs can share a guest.
#pragma once

#include "search/inconclusive.h"
#include "search/scope.h"
#include "search/search.h"

/**
 * Sets the session's scope and whether it is stateful. *@baseline is the run of the default order
 * in that scope; or the probe run, if that shows that no search can work. @obstacles gets what
 * the two show already.
 */
struct sr_error *prepare_search(struct session *session, const struct search_opts *opts,
				struct scopes *scopes, struct run **baseline,
				struct obstacles *obstacles);

/** Whether @run ended in a way that other schedules will not mend, and that is slow to repeat. */
bool run_is_hopeless(const struct run *run);
