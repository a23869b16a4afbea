// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of an explanation that its text, JSON, diagram and page all tell.
#pragma once

#include "analysis/describe.h"
#include "render/render.h"

/** One event, in words. What is unknown is NULL. */
typedef struct description {
	const struct sect_event *event;
	char *thread, *call;
	const struct source_frame *frame; // as subject_frame() has it
	const struct source_frame *inside; // the library code under @frame that made the event
	char *place; // never NULL
	char *source;
	char *value; // what was read, or what the write left
	const struct instruction *instruction;
	GArray *stack; // struct source_frame
	GPtrArray *locks; // names, in the order in which they were taken
	bool unreached; // the kernel failed first
} description;
struct description description_of(const struct explanation *ex, const struct sect_event *event);
void description_clear(struct description *description);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(description, description_clear)

/** Its frame, or the first caller that is no small function of a header's and has its line. */
const struct source_frame *telling_frame(const struct description *about);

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
/** A new array of where a lock that both calls take is taken and dropped, around @own. */
GPtrArray *race_lock_events(const struct explanation *ex, const struct sect_event *own,
			    const struct sect_event *other);
/** Where the call that made the first, a read, reads again and gets another value; or NULL. */
const struct sect_event *race_second_read(const struct explanation *ex, const struct race *race);

/** A sentence on how sure it is that they matter. */
const char *race_standing(const struct explanation *ex, const struct race *race);

/** Who is parked where, and who runs instead. */
char *preemption_sentence(const struct explanation *ex, const struct sect_switch *sw);
/** Who waits where, and for a lock, which one and who took it where. */
char *blocked_sentence(const struct explanation *ex, const struct blocked *blocked);
/** What link @index of the deadlock holds, and what it waits for. */
char *deadlock_sentence(const struct explanation *ex, unsigned index);
/** The SECT_ACQUIRED by which the thread of that link holds up the one before it. */
const struct sect_event *deadlock_held(const struct explanation *ex, unsigned index);
/** The innermost function that leads both to that and to the wait; or NULL. */
const char *deadlock_function(const struct explanation *ex, unsigned index);
/** Sentences on where the preemption has to be, and on what ran meanwhile. */
GPtrArray *span_facts(const struct explanation *ex, const struct span *span);
/** Whether no thread of the program made a logged call in @span, though one ran. */
bool span_is_user_only(const struct explanation *ex, const struct span *span);

/** The account of @event, or null for NULL. */
json_t *event_json(const struct explanation *ex, const struct sect_event *event);

/** The event at which the kernel noticed the failure: the faulting access, if any. Or NULL. */
const struct sect_event *failure_event(const struct explanation *ex);
/** Whether that is a hang's report, which names any task that is held up, even a bystander. */
bool failure_is_told_by_waits(const struct explanation *ex);

/** An event at the address that the failure is about, or NULL. */
const struct sect_event *failure_memory(const struct explanation *ex);
/** The free of what @event touches, if that happened before it; or NULL. */
const struct sect_event *earlier_free(const struct explanation *ex, const struct sect_event *event);
/** As describe_thread(), but a failure outside all that is logged is "elsewhere". */
char *thread_label(const struct explanation *ex, unsigned thread);

/** What is worth showing of a run, in order. */
enum moment_kind {
	MOMENT_RACE,
	MOMENT_CAUSE, // an access that a diagnosis names
	MOMENT_SYNC, // a sleep, a wake-up, a queued callback or a grace period
	MOMENT_LOCK, // taken or released around a racing access
	MOMENT_FREE, // of what the failure touched
	MOMENT_FAULT,
	MOMENT_AGAIN, // the second read of what a race is on
	MOMENT_WAIT, // that never ends
	MOMENT_OPENS, // a span
	MOMENT_CLOSES,
	MOMENT_MEANWHILE, // @event is a stand-in for a call, from a span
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

/** What the access of @moment touches, or NULL. */
char *moment_object(const struct explanation *ex, const struct moment *moment);
/** As describe_sync(), but with the lock that is waited for, or the wake-up that is lost. */
char *sync_deed(const struct explanation *ex, const struct sect_event *event);
/** Who does what where; NULL if @moment is no link of the chain. */
char *moment_sentence(const struct explanation *ex, const struct moment *moment);

/** "lost-wake-up", "A lost wake-up", and the paragraph that goes under that. */
const char *diagnosis_name(const struct diagnosis *diagnosis);
const char *diagnosis_heading(const struct diagnosis *diagnosis);
char *diagnosis_text(const struct explanation *ex, const struct diagnosis *diagnosis);
