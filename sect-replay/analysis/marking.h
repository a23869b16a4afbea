// SPDX-License-Identifier: GPL-2.0-or-later
// Whether an access is plain or marked, in the sense of the kernel's memory model.
#pragma once

#include "analysis/describe.h"

enum marking {
	MARKING_PLAIN, // for certain
	MARKING_MARKED_OR_UNKNOWN, // READ_ONCE(), an atomic, or a macro that may hide one
	MARKING_EXEMPT, // meant to race: data_race(), a seqcount's reader, the inside of a lock
};

/** Of a read or a write among @run's events. */
enum marking access_marking(struct symtab *st, const struct run *run, size_t index);

/** Whether @event is in the code of a lock or of the scheduler, on their own state. */
bool access_is_machinery(struct symtab *st, const struct sect_event *event);
