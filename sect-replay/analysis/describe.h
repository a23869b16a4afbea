// SPDX-License-Identifier: GPL-2.0-or-later
// Names for the things in a run's log. They hold no pid and no address that could be avoided, so
// they stay the same from one kernel build to the next. @st may be NULL, as on a simulated machine.
//
// An @event is one of @run's events, or the place of one of its switches.
#pragma once

#include "run/run.h"
#include "symbols/symtab.h"

/**
 * Unique within the run: "main" (and "main 2" for a second root), "thread 1" for main's first
 * child, "thread 1.2" for that one's second, "kworker:key_garbage_collector" (with "#2" from the
 * second execution on), "softirq", "hardirq". SECT_NO_THREAD is "nobody".
 */
char *describe_thread(struct symtab *st, const struct run *run, unsigned thread);

/** "keyctl", "work key_garbage_collector", "softirq TIMER tcp_write_timer"; NULL for SECT_NO_CALL.
 */
char *describe_call(struct symtab *st, const struct run *run, uint32_t call);

/** "read", "write", "free", "lock", "enter", "leave", "block" and so on. */
const char *describe_kind(const struct sect_event *event);
/** What a thread can be parked before: "a read", "an RCU read-side section". */
char *describe_occasion(const struct sect_event *event);
/** "wakes thread 2", "arms the timer f()", "sleeps"; NULL if @event does nothing of the sort. */
char *describe_sync(struct symtab *st, const struct run *run, const struct sect_event *event);
/** What a SECT_QUEUE event defers: "the work item f()". */
char *describe_callback(struct symtab *st, const struct sect_event *queue);

/**
 * A new GArray of struct source_frame, innermost first, with a frame for each inlined function.
 * The frames of the hook, KASAN and the allocator are left out. Empty if @event has no pc.
 */
GArray *describe_stack(struct symtab *st, const struct run *run, const struct sect_event *event);

/**
 * The frame to show for @event: the innermost that is no generic helper (test_bit, atomics, list
 * operations, spin_lock, kfree). NULL if @event has no pc. It lives as long as @st.
 */
const struct source_frame *describe_frame(struct symtab *st, const struct run *run,
					  const struct sect_event *event);

/** The log has neither its address nor its size, nor whether it reads or writes. */
static inline bool event_is_user_access(const struct sect_event *event)
{
	return event->kind == SECT_READ && !event->addr && !event->size;
}

/** Whether @event is an rcu_read_lock() or turns preemption off, which takes no lock. */
static inline bool event_is_section_entry(const struct sect_event *event)
{
	return event->kind == SECT_LOCK &&
	       (event->size == SECT_LOCK_RCU || event->size == SECT_LOCK_PREEMPT);
}

static inline bool event_is_lock(const struct sect_event *event)
{
	return (event->kind == SECT_LOCK && !event_is_section_entry(event)) ||
	       event->kind == SECT_ACQUIRED || event->kind == SECT_UNLOCK;
}

/** Whether @frame is in such a generic helper. */
bool frame_is_helper(const struct source_frame *frame);
/** Whether @frame only leads into the call, as __x64_sys_read() and its callers do. */
bool frame_is_entry(const struct source_frame *frame);

/** How many events preceded @event. */
size_t event_position(const struct run *run, const struct sect_event *event);

/** "user_read (security/keys/user_defined.c:171)", or as much of it as is known. */
char *describe_location(const struct source_frame *frame);

/** The location of describe_frame(), or else such as "entry to keyctl". Never NULL. */
char *describe_place(struct symtab *st, const struct run *run, const struct sect_event *event);

/** The text of the source line of @frame, without the space around it; or NULL. */
char *describe_source(struct symtab *st, const struct source_frame *frame);

/** The instruction of an access, or the call of a lock or allocator function; or NULL. */
const struct instruction *describe_instruction(struct symtab *st, const struct sect_event *event);

/**
 * The field or global that an access or a lock event touches, judged by that event alone; or
 * NULL. Cheap, and the same in every run. It lives as long as @st.
 */
const struct field *describe_field(struct symtab *st, const struct sect_event *event);

/**
 * As describe_field(), helped by the run's other accesses to the same object, which may know a
 * fuller type: "struct key.flags"; "struct key" for a free. Or NULL. It reads the whole log.
 */
char *describe_object(struct symtab *st, const struct run *run, const struct sect_event *event);

/** What two conflicting accesses both touch, as describe_object() names it for the better one. */
char *describe_shared(struct symtab *st, const struct run *run, const struct sect_event *a,
		      const struct sect_event *b);

/**
 * The last SECT_ALLOC before @event, or the first SECT_FREE after that allocation, of the memory
 * that @event touches. NULL if the log has none.
 */
const struct sect_event *event_allocation(const struct run *run, const struct sect_event *event);
const struct sect_event *event_release(const struct run *run, const struct sect_event *event);

/** Whether @event touches the kernel stack of any thread, as far as the log shows. */
bool event_is_on_a_stack(const struct run *run, const struct sect_event *event);

/** The lock of a lock event: "struct key.sem (read)", "fanout_mutex", "mutex at 0x...". */
char *describe_lock(struct symtab *st, const struct run *run, const struct sect_event *event);

/** The text of @report, with a file and a line after each frame. */
char *describe_report(struct symtab *st, const struct report *report);

/** The @depth-th real frame of the crash in @report, below those that print it; or NULL. */
const struct inline_chain *report_chain_at(struct symtab *st, const struct report *report,
					   size_t depth);

/** The access that the kernel's report is about, or NULL if it names none that was logged. */
const struct sect_event *run_faulting_access(const struct run *run);
