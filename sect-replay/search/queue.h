// SPDX-License-Identifier: GPL-2.0-or-later
// The schedules that wait to be tried, and what earlier runs say about them. None comes out twice.
#pragma once

#include "analysis/coverage.h"

/** One conflict for whose sake a schedule would be run. */
struct motive {
	uint64_t pair; // see conflict_pair(); or 0
	uint64_t segment; // the piece of an interleaving that the run should show; or 0
	uint64_t rival; // the site of the access that is to go first; or 0
	uint64_t calls; // names the conflict within its two calls, for queue_note_ordered(); or 0
	int32_t cost; // lowest first
	// Worth a preemption more than the bound allows, until a run has shown @segment or tried
	// to.
	bool is_promising;
	bool takes_equivalent; // a run that is equivalent to the schedule's does as well
	uint16_t padding;
};

/** A schedule: some rules of an earlier run, and then a new one. */
struct candidate {
	uint64_t identity; // the same for schedules that lead to the same state
	GArray *prefix; // struct sect_rule, of which the first @n_prefix count; shared; or NULL
	unsigned n_prefix;
	struct sect_rule rule; // follows them, unless its key is 0
	uint64_t site; // what @rule parks for. Each try for it makes the next one later. Or 0
	uint64_t group; // the call that it parks in: likewise, but less so
	uint8_t stage; // which of the search's scopes it runs in
	uint8_t preemptions;
	bool two_cpus;
	bool fresh; // it must start from the snapshot
	bool blind; // no conflict speaks for it, so no verdict waits for it
};

/** A new GArray of struct sect_rule. */
GArray *candidate_rules(const struct candidate *candidate);

/** A candidate with all its motives, as it is taken. */
typedef struct queue_item {
	struct candidate candidate;
	GArray *motives;
	bool required; // the search is not exhausted before it has run
	int cost;
	unsigned serial; // breaks ties, so that the same runs give the same order
	GSequenceIter *place;
} queue_item;
void queue_item_free(struct queue_item *item);

struct queue;

/** Candidates with at most @bound preemptions are required, and come before all others. */
struct queue *queue_create(struct coverage *coverage, unsigned bound);
void queue_destroy(struct queue *queue);

/** With @required_only, it is not kept unless it is required. */
void queue_add(struct queue *queue, const struct candidate *candidate, const struct motive *motive,
	       bool required_only);
/** Put back an item that was taken, and own it again. */
void queue_return(struct queue *queue, struct queue_item *item);
/** The next item, or NULL. It stays in the queue. */
const struct queue_item *queue_peek(struct queue *queue);
/** Take the item that queue_peek() gave. */
struct queue_item *queue_take(struct queue *queue);

/** A run has been to the state @identity. */
void queue_note_visited(struct queue *queue, uint64_t identity);
bool queue_was_visited(const struct queue *queue, uint64_t identity);
/** A run is equivalent to the one that would go to the state @identity. */
void queue_note_equivalent(struct queue *queue, uint64_t identity);
/** A run has shown @segment. */
void queue_note_segment(struct queue *queue, uint64_t segment);
/** A run has shown that the one call has to end before the other begins. */
void queue_note_ordered(struct queue *queue, uint64_t calls);

struct queue_counts {
	unsigned required; // items that wait
	unsigned dropped; // required ones for which there was no room
	unsigned
		fewest_preemptions; // of all that wait or were left out; UINT_MAX if there are none
};
struct queue_counts queue_count(struct queue *queue);

/** All that the queue holds, as a floating reference, and the way back into an empty queue. */
GVariant *queue_save(const struct queue *queue);
void queue_load(struct queue *queue, GVariant *saved);
