// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of an explanation that its text, JSON, diagram and page all tell.
#pragma once

#include "analysis/describe.h"
#include "search/explanation.h"

/** One event, in words. What is unknown is NULL. */
typedef struct account {
	const struct sect_event *event;
	char *thread, *call;
	const struct source_frame *frame;
	char *place; // never NULL
	char *source;
	char *value; // what was read, or what the write left
	const struct instruction *instruction;
	GArray *stack; // struct source_frame
	GPtrArray *locks; // names, in the order in which they were taken
	bool unreached; // the kernel failed first
} account;
struct account account_of(const struct explanation *ex, const struct sect_event *event);
void account_clear(struct account *account);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(account, account_clear)

static inline bool is_unreached(const struct explanation *ex, const struct sect_event *event)
{
	size_t index = event_position(ex->run, event);

	return index >= ex->n_happened && index < ex->run->n_events &&
	       event == &ex->run->events[index];
}

/** The two accesses of @race. */
const struct sect_event *race_first(const struct explanation *ex, const struct race *race);
const struct sect_event *race_second(const struct explanation *ex, const struct race *race);
/** What they touch, or NULL. */
char *race_object(const struct explanation *ex, const struct race *race);
/** The name of a lock that keeps them apart, or NULL. */
char *race_common_lock(const struct explanation *ex, const struct race *race);
/** Sentences on what does and does not order them. */
GPtrArray *race_facts(const struct explanation *ex, const struct race *race);

/** A sentence on how sure it is that they matter. */
const char *race_standing(const struct explanation *ex, const struct race *race);

/** Who is parked where, and who runs instead. */
char *preemption_sentence(const struct explanation *ex, const struct sect_switch *sw);
/** The account of @event, or null for NULL. */
json_t *event_json(const struct explanation *ex, const struct sect_event *event);

/** The event at which the kernel noticed the failure: the faulting access, if any. Or NULL. */
const struct sect_event *failure_event(const struct explanation *ex);

/** An event at the address that the failure is about, or NULL. */
const struct sect_event *failure_memory(const struct explanation *ex);
/** The free of what @event touches, if that happened before it; or NULL. */
const struct sect_event *earlier_free(const struct explanation *ex, const struct sect_event *event);
/** As describe_thread(), but a failure outside all that is logged is "elsewhere". */
char *thread_label(const struct explanation *ex, unsigned thread);

/** What is worth showing of a run, in order. */
enum moment_kind {
	MOMENT_RACE,
	MOMENT_LOCK, // taken or released around a racing access
	MOMENT_FREE, // of what the failure touched
	MOMENT_FAULT,
	MOMENT_PREEMPTION, // @event is the switch's place
};

struct moment {
	enum moment_kind kind;
	const struct sect_event *event;
	size_t position; // how many events preceded it
	unsigned race, second_race; // those that the access is part of, from 1
};

/** A new GArray of struct moment. */
GArray *explanation_moments(const struct explanation *ex);
