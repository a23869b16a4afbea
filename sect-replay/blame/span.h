// SPDX-License-Identifier: GPL-2.0-or-later
// What can still be said of a preemption when no pair of accesses decides the failure: how far it
// can move within its call, and what ran in the meantime.
#pragma once

#include "run/session.h"

struct span {
	const struct sect_switch *sw;
	// The failure shows with the thread parked just after @opens or just before @closes, and
	// goes with it parked on the other side of either. NULL where it showed as far as was
	// tried.
	const struct sect_event *opens, *closes;
	// A stand-in for each call that ran meanwhile, in order: a GArray of struct sect_event with
	// only a thread and a call. That is SECT_NO_CALL for a thread that ran outside any.
	GArray *meanwhile;
};

/** *@ret is a new GArray of struct span, for the first few preemptions of @run. Adds to *@runs. */
struct sr_error *spans_find(struct session *session, const struct run *run, const GArray *rules,
			    GArray **ret, unsigned *runs);

/** Whether @event, one of those in a span's @meanwhile, stands for a call that is logged. */
bool span_call_is_logged(const struct run *run, const struct sect_event *event);
