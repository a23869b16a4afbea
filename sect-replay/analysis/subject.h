// SPDX-License-Identifier: GPL-2.0-or-later
// Whose business an event is. A radix tree, an allocator or a wait queue works for its caller, and
// it is the caller that a reader knows. Traces name their places by describe_frame() instead, which
// has to tell the places inside such a library apart.
#pragma once

#include "analysis/describe.h"

/** Whether both are one frame at one address, though either may be a copy. */
static inline bool frames_are_same(const struct source_frame *a, const struct source_frame *b)
{
	return a->address == b->address && a->line == b->line && streq(a->function, b->function);
}

/**
 * The innermost frame that is in no helper and no library. It is describe_frame() itself if that
 * is in no library, or if the library was working for itself, as in its own timer.
 */
const struct source_frame *subject_frame(struct symtab *st, const struct run *run,
					 const struct sect_event *event);

/** As describe_place(), for that frame. */
char *subject_place(struct symtab *st, const struct run *run, const struct sect_event *event);

/** Whether @event is in the code of an IDR, an XArray, a resizable hash table or the like. */
bool event_is_in_container(struct symtab *st, const struct run *run,
			   const struct sect_event *event);

/** Whether @event is a read or a write that the memory manager makes for its own books. */
bool event_is_in_allocator(struct symtab *st, const struct run *run,
			   const struct sect_event *event);
