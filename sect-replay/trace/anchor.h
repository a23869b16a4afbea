// SPDX-License-Identifier: GPL-2.0-or-later
// Anchors: naming a place in one run, and finding it again in a run on another kernel build.
#pragma once

#include "run/run.h"
#include "trace-format/trace.h"

struct symtab;

/** How well a place agrees with an anchor, best first. All but the last are in the same call. */
enum anchor_grade {
	ANCHOR_IDENTICAL, // in everything, the line number included
	ANCHOR_MOVED, // the same statement in the same function, on another line or by another path
	ANCHOR_RENAMED, // the same statement, in a function of another name
	ANCHOR_REWRITTEN, // the same kind of access to the same field there, in other words
	ANCHOR_NEARBY, // the access is gone; this is a point near it, in its function or a caller
	ANCHOR_LOST,
};

/** "identical", "moved" and so on. */
const char *anchor_grade_name(enum anchor_grade grade);

/** Names the events of one run, and remembers the names. */
typedef struct anchor_index anchor_index;
/** @st may be NULL. Both must outlive the index, and it the strings of the anchors that it makes.
 */
struct anchor_index *anchor_index_new(struct symtab *st, const struct run *run);
void anchor_index_free(struct anchor_index *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(anchor_index, anchor_index_free)

/** The anchor of event number @event. */
struct trace_anchor anchor_of_event(struct anchor_index *index, size_t event);
struct trace_anchor anchor_of_switch(struct anchor_index *index, const struct sect_switch *sw);
/** The label of @thread, and the thread with @label or else NULL. */
const char *anchor_thread_label(struct anchor_index *index, unsigned thread);
const struct sect_thread *anchor_find_thread(struct anchor_index *index, const char *label);

/**
 * The first access to @size bytes at @addr from event @from on, that is in the call of @anchor, and
 * is alike to it; or NULL.
 */
const struct sect_event *anchor_find_access(struct anchor_index *index,
					    const struct trace_anchor *anchor, size_t from,
					    uint64_t addr, uint32_t size);
/** The call that @anchor is in, or NULL if the run did not make it. */
const struct sect_call *anchor_find_call(struct anchor_index *index,
					 const struct trace_anchor *anchor);

struct anchor_match {
	enum anchor_grade grade;
	const struct sect_event *event; // in the run's events or switches; NULL if lost
	size_t position; // how many events preceded it
	struct trace_anchor seen;
	bool atomic; // the place itself cannot be preempted, so this is the last before it that can
};

/** Whether @grade stands for the anchor's own access, and not for one near it. */
static inline bool anchor_found(enum anchor_grade grade)
{
	return grade < ANCHOR_NEARBY;
}

/** The place that best agrees with @anchor. With @to_switch, one at which a rule can act. */
struct anchor_match anchor_find(struct anchor_index *index, const struct trace_anchor *anchor,
				bool to_switch);
/** The logged event, number @from or later, that is @anchor's own; or NULL. */
const struct sect_event *anchor_find_event(struct anchor_index *index,
					   const struct trace_anchor *anchor, size_t from);

/** Whether the run has both accesses of @race (see struct trace), on the same bytes. */
bool anchor_find_race(struct anchor_index *index, const struct trace_anchor race[2],
		      const struct sect_event **first, const struct sect_event **second);

/** Which of @n_places, the points of one call in order, best agrees with @anchor. */
enum anchor_grade anchor_pick(const struct trace_anchor *anchor, const struct trace_anchor *places,
			      size_t n_places, size_t *ret);

/** Whether two accesses, wherever they are, may be the same kind to the same field. */
bool anchor_alike(const struct trace_anchor *a, const struct trace_anchor *b);
/** Whether both name one place on one build. What either does not know is not compared. */
bool anchor_equal(const struct trace_anchor *a, const struct trace_anchor *b);
/** A copy of @anchor whose strings are in @strings. */
struct trace_anchor anchor_copy(const struct trace_anchor *anchor, GStringChunk *strings);
/** "thread 1 in keyctl, read of struct key.flags in key_validate (security/keys/key.c:20)". */
char *anchor_format(const struct trace_anchor *anchor);
/** The two halves of that. */
char *anchor_format_call(const struct trace_anchor *anchor);
char *anchor_format_place(const struct trace_anchor *anchor);
