// SPDX-License-Identifier: GPL-2.0-or-later
// What kind of bug a failure is, where its log and its confirmed races prove that.
#pragma once

#include "analysis/lockset.h"
#include "analysis/race.h"

struct symtab;

// The most specific first. Each is followed by its events, which are in this order.
enum bug_kind {
	BUG_LOST_WAKE_UP, // the read, the write, the sleep, and a wake-up that came too soon or
			  // NULL
	BUG_COUNT_FROM_ZERO, // the decrement to zero, the increment, the free
	BUG_OVERWRITTEN_GUARD, // a write, the one that replaces it, a third party's read of that
	BUG_CALLBACK_OUTLIVES, // the SECT_QUEUE, the free, and the callback's use or NULL
	BUG_EARLY_PUBLICATION, // the write that publishes, its read, the early read, the late write
	BUG_CHECK_THEN_USE, // the check, the write, the use
	BUG_DIFFERENT_LOCKS, // the two accesses, and the SECT_ACQUIRED of each
	BUG_KINDS,
};

#define DIAGNOSIS_EVENTS 4

struct diagnosis {
	enum bug_kind kind;
	const struct sect_event *events[DIAGNOSIS_EVENTS]; // those that are left over are NULL
	const struct race *race; // that it is about, or NULL
};

/** A new GArray of struct diagnosis, with each kind once at most. It points into @races. */
GArray *diagnose(struct symtab *st, const struct run *run, const struct locksets *locks,
		 const GArray *races);

/** Whether @event is an atomic operation, such as one on a reference count. */
bool event_is_counting(struct symtab *st, const struct sect_event *event);
