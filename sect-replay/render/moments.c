// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/history.h"
#include "render/description.h"
#include "render/handoff.h"

// More than this, and a diagram no longer reads at a glance.
#define MAX_RACES_DRAWN 6
#define MAX_PREEMPTIONS_DRAWN 6
#define MAX_WAITS_DRAWN 4
#define MAX_CALLS_DRAWN 4

static void add_moment(const struct explanation *ex, GArray *moments, enum moment_kind kind,
		       const struct sect_event *event, unsigned race)
{
	if (!event || (kind != MOMENT_RACE && is_unreached(ex, event)))
		return;
	array_each(struct moment, other, moments) {
		if (other->event == event && (kind != MOMENT_RACE || other->kind == MOMENT_RACE)) {
			if (kind == MOMENT_RACE)
				other->second_race = other->second_race ?: race;
			return;
		}
	}

	struct moment moment = { kind, event, event_position(ex->run, event), race };

	// It comes before whatever was not reached.
	if (event == &ex->reported)
		moment.position = ex->n_happened;

	g_array_append_val(moments, moment);
}

// Only a lock that both calls take has a part in the story.
static void add_side(const struct explanation *ex, GArray *moments, const struct sect_event *own,
		     const struct sect_event *other, unsigned race)
{
	g_autoptr(GPtrArray) locking = race_lock_events(ex, own, other);

	add_moment(ex, moments, MOMENT_RACE, own, race);
	ptr_array_each(const struct sect_event, event, locking) {
		g_auto(description) about = description_of(ex, event);

		// A library's own lock would only repeat the line that calls it.
		if (!about.inside)
			add_moment(ex, moments, MOMENT_LOCK, event, 0);
	}
}

static void add_races(const struct explanation *ex, GArray *moments)
{
	unsigned count = 0;

	for (; count < ex->races->len; count++) {
		const struct race *race = &g_array_index(ex->races, struct race, count);

		if (count && (!race->confirmed || race->superseded || count >= MAX_RACES_DRAWN))
			break;
		add_side(ex, moments, race_first(ex, race), race_second(ex, race), count + 1);
		add_side(ex, moments, race_second(ex, race), race_first(ex, race), count + 1);
	}
	// Last, since such a read may be a side of a later race.
	for (unsigned i = 0; i < count; i++)
		add_moment(ex, moments, MOMENT_AGAIN,
			   race_second_read(ex, &g_array_index(ex->races, struct race, i)), i + 1);
}

static void add_waits(const struct explanation *ex, GArray *moments)
{
	const GArray *waits = ex->deadlock->len ? ex->deadlock : ex->blocked;
	unsigned first = ex->deadlock->len ? 0 : MAX(waits->len, MAX_WAITS_DRAWN) - MAX_WAITS_DRAWN;

	// The others only wait for the one whose wake-up was lost.
	if (ex->diagnoses->len &&
	    g_array_index(ex->diagnoses, struct diagnosis, 0).kind == BUG_LOST_WAKE_UP)
		return;

	for (unsigned i = first; i < waits->len; i++) {
		const struct blocked *blocked = &g_array_index(waits, struct blocked, i);

		add_moment(ex, moments, MOMENT_WAIT, blocked->at, 0);
		add_moment(ex, moments, MOMENT_LOCK, blocked->holder, 0);
	}
}

static void add_diagnoses(const struct explanation *ex, GArray *moments)
{
	array_each(const struct diagnosis, diagnosis, ex->diagnoses) {
		for (size_t i = 0; i < DIAGNOSIS_EVENTS; i++) {
			const struct sect_event *event = diagnosis->events[i];

			if (event)
				add_moment(ex, moments,
					   event_is_access(event) ? MOMENT_CAUSE
					   : event_is_lock(event) ? MOMENT_LOCK
								  : MOMENT_SYNC,
					   event, 0);
		}
	}
}

static void add_handoffs(const struct explanation *ex, GArray *moments)
{
	const struct run *run = ex->run;
	g_autoptr(GPtrArray) story = g_ptr_array_new();

	array_each(const struct moment, moment, moments) {
		if (moment->kind != MOMENT_LOCK && moment->kind != MOMENT_WAIT &&
		    moment->position < run->n_events &&
		    moment->event == &run->events[moment->position])
			g_ptr_array_add(story, (void *)moment->event);
	}

	g_autoptr(GPtrArray) handoffs = handoffs_find(run, ex->n_happened, story);

	ptr_array_each(const struct sect_event, event, handoffs) {
		// A wait that never ends is drawn already, at its request for the lock.
		bool drawn = false;

		array_each(const struct moment, moment, moments)
			drawn |= moment->kind == MOMENT_WAIT && event->kind == SECT_BLOCK &&
				 moment->event == history_request(run, event);
		if (!drawn)
			add_moment(ex, moments, MOMENT_SYNC, event, 0);
	}
}

// Plumbing is drawn only where a thread did nothing else, and then once.
static void add_span(const struct explanation *ex, GArray *moments, const struct span *span)
{
	bool user_only = span_is_user_only(ex, span);
	unsigned drawn = 0, last = SECT_NO_THREAD;

	add_moment(ex, moments, MOMENT_OPENS, span->opens, 0);
	add_moment(ex, moments, MOMENT_CLOSES, span->closes, 0);
	array_each(struct sect_event, call, span->meanwhile) {
		bool is_task = ex->run->threads[call->thread].kind == SECT_THREAD_TASK;
		struct moment moment = { MOMENT_MEANWHILE, call, span->sw->index };

		if (user_only ? !is_task || call->thread == last
			      : !span_call_is_logged(ex->run, call))
			continue;
		if (drawn++ < MAX_CALLS_DRAWN)
			g_array_append_val(moments, moment);
		last = call->thread;
	}
}

// A switch, and a failure that is no event, come before the event that has the same position.
static int compare_moments(const void *pa, const void *pb)
{
	const struct moment *a = pa, *b = pb;

	return (a->position > b->position) - (a->position < b->position)
		       ?: (int)b->kind - (int)a->kind;
}

GArray *explanation_moments(const struct explanation *ex)
{
	const struct run *run = ex->run;
	GArray *moments = g_array_new(false, false, sizeof(struct moment));

	if (!ex->title && !ex->deadlock->len)
		return moments;
	if (ex->title)
		add_races(ex, moments);
	add_waits(ex, moments);
	array_each(struct span, span, ex->spans)
		add_span(ex, moments, span);
	add_moment(ex, moments, MOMENT_FREE, earlier_free(ex, failure_memory(ex)), 0);
	if (!failure_is_told_by_waits(ex))
		add_moment(ex, moments, MOMENT_FAULT, failure_event(ex), 0);
	add_diagnoses(ex, moments);
	add_handoffs(ex, moments);
	for (size_t i = 0; i < run->n_switches && run_preemptions(run) <= MAX_PREEMPTIONS_DRAWN;
	     i++) {
		if (run_is_preemption(run, &run->switches[i]))
			add_moment(ex, moments, MOMENT_PREEMPTION, &run->switches[i].at, 0);
	}
	g_array_sort(moments, compare_moments);
	return moments;
}
