// SPDX-License-Identifier: GPL-2.0-or-later
// The locks that a thread holds at each event of a run.
#pragma once

#include "run/run.h"

/** A list, the lock taken last first. */
struct held_lock {
	const struct sect_event *acquired; // its @addr is the lock, and its @size the mode
	const struct held_lock *next;
};

typedef struct locksets locksets;
/** @run must outlive the result. */
struct locksets *locksets_create(const struct run *run);
void locksets_destroy(struct locksets *sets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(locksets, locksets_destroy)

/** What the thread of event @index holds just before it, or NULL. */
const struct held_lock *locksets_at(const struct locksets *sets, size_t index);
/** The entry of @list for the lock at @address, or NULL. */
const struct held_lock *locks_find(const struct held_lock *list, uint64_t address);
/** The entry of @a for a lock that keeps the holders of @a and @b apart, or NULL. */
const struct held_lock *locks_in_common(const struct held_lock *a, const struct held_lock *b);
/** Whether the lock event @event is that of a reader. */
bool lock_is_shared(const struct sect_event *event);
