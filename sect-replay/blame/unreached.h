// SPDX-License-Identifier: GPL-2.0-or-later
// A thread that is still parked or blocked when the kernel fails never makes its side of the race:
// think of an object that is published, and used before it is set up. Its log has to be completed.
#pragma once

#include "run/session.h"

/**
 * *@ret is @run, with the rest of each such thread's call appended to its events as the thread
 * goes on when it is not parked. It is @run itself if there is nothing to add. Adds to *@runs.
 */
struct sr_error *run_add_unreached(struct session *session, struct run *run, const GArray *rules,
				   struct run **ret, unsigned *runs);
