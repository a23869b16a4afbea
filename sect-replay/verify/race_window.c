// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/race_window.h"

#include "analysis/describe.h"
#include "analysis/history.h"
#include "analysis/lockset.h"
#include "verify/wait.h"

#define SWEEP_MARGIN 12 // points beyond an edge, where the other edge is gone

static size_t position(const struct run *run, const struct sect_event *event)
{
	return (size_t)(event - run->events);
}

static const struct sect_event *find_event(struct anchor_index *index,
					   const struct trace_anchor *anchor, size_t from)
{
	return anchor->thread ? anchor_find_event(index, anchor, from) : NULL;
}

// Where to look for the closing edge. One statement can be several points, as a test_bit() is.
static size_t after_open(const struct race_window *window, struct anchor_index *index,
			 const struct run *run, const struct sect_event *open)
{
	size_t from = position(run, open) + 1;
	uint32_t line = anchor_of_event(index, from - 1).line;

	if (window->edges[EDGE_OPEN].access.line == window->edges[EDGE_CLOSE].access.line)
		return from;
	for (size_t i = from; i < run->n_events; i++) {
		if (run->events[i].thread != open->thread)
			continue;
		if (run->events[i].addr != open->addr || anchor_of_event(index, i).line != line)
			break;
		from = i + 1;
	}
	return from;
}

static bool same_bytes(const struct sect_event *a, const struct sect_event *b)
{
	return a->addr - b->addr < b->size || b->addr - a->addr < a->size;
}

static void locate_edge(const struct window_edge *edge, struct anchor_index *index,
			const struct run *run, size_t from, struct window_place *place, int side)
{
	const struct sect_event *own = find_event(index, &edge->access, from);
	const struct sect_event *partner = find_event(index, &edge->partner, 0);

	// The partner's statement may run for several objects.
	for (const struct sect_event *next = partner; own && next && !same_bytes(own, partner);) {
		next = find_event(index, &edge->partner, position(run, next) + 1);
		if (next && same_bytes(own, next))
			partner = next;
	}
	// However the code was rewritten, it may still touch the same bytes.
	if (partner && (!own || !same_bytes(own, partner)))
		own = anchor_find_access(index, &edge->access, from, partner->addr, partner->size)
			      ?: own;
	place->edges[side] = own;
	place->apart[side] = own && partner && !same_bytes(own, partner);
	place->partners[side] = place->apart[side] ? NULL : partner;
}

struct window_place race_window_locate(const struct race_window *window, struct anchor_index *index,
				       const struct run *run)
{
	struct window_place place = { 0 };

	locate_edge(&window->edges[EDGE_OPEN], index, run, 0, &place, EDGE_OPEN);

	const struct sect_event *open = place.edges[EDGE_OPEN];

	locate_edge(&window->edges[EDGE_CLOSE], index, run,
		    open ? after_open(window, index, run, open) : 0, &place, EDGE_CLOSE);
	return place;
}

GArray *race_window_points(const struct window_place *place, const struct run *run)
{
	const struct sect_event *open = place->edges[EDGE_OPEN], *close = place->edges[EDGE_CLOSE];
	const struct sect_event *edge = open ?: close;
	GArray *keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const struct sect_event *end = close ? close + 1 : run->events + run->n_events;

	for (const struct sect_event *event = open ? open + 1 : run->events; edge && event < end;
	     event++)
		if (event->thread == edge->thread && event->call == edge->call &&
		    event_is_switchable(event))
			g_array_append_val(keys, event->key);
	if (!close && keys->len > SWEEP_MARGIN)
		g_array_set_size(keys, SWEEP_MARGIN);
	if (!open && keys->len > SWEEP_MARGIN)
		g_array_remove_range(keys, 0, keys->len - SWEEP_MARGIN);
	return keys;
}

const struct sect_event *race_window_gate(const struct window_place *place, const struct run *run)
{
	const struct sect_event *edge = place->edges[EDGE_OPEN] ?: place->edges[EDGE_CLOSE];

	for (size_t i = edge ? position(run, edge) + 1 : 0; i--;)
		if (run->events[i].thread == edge->thread && event_is_switchable(&run->events[i]))
			return &run->events[i];
	return NULL;
}

GArray *race_window_partner_points(const struct window_place *place, const struct run *run)
{
	const struct sect_event *a = place->partners[EDGE_OPEN] ?: place->partners[EDGE_CLOSE];
	const struct sect_event *b = place->partners[EDGE_CLOSE] ?: a;
	GArray *keys = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	bool just_touched = false;

	for (const struct sect_event *event = run->events; a && event < run->events + run->n_events;
	     event++) {
		if (event->thread != a->thread || event->call != a->call)
			continue;
		if (just_touched && event_is_switchable(event)) {
			g_array_append_val(keys, event->key);
			just_touched = false;
		}
		just_touched |=
			event_is_access(event) && (same_bytes(event, a) || same_bytes(event, b));
	}
	return keys;
}

void window_evidence_clear(struct window_evidence *evidence)
{
	g_free(evidence->lock);
	g_free(evidence->waited_for);
	g_free(evidence->waited_in);
}

struct sighting {
	const struct race_window *window;
	struct window_place place;
	const struct sect_event *first, *last; // the edges that there are; they may be one
	const struct run *run;
	struct locksets *locks;
};

static const struct held_lock *held_at(const struct sighting *seen, const struct sect_event *event)
{
	return locksets_at(seen->locks, position(seen->run, event));
}

static bool holds(const struct held_lock *list, const struct sect_event *acquired)
{
	while (list && list->acquired != acquired)
		list = list->next;
	return list;
}

// Whether all partners that the run has, one at least, are kept out by @acquired.
static bool excludes_partners(const struct sighting *seen, const struct sect_event *acquired)
{
	const struct held_lock alone = { acquired };
	bool any = false;

	for (int side = 0; side < EDGES; side++) {
		const struct sect_event *partner = seen->place.partners[side];

		if (partner && !locks_in_common(&alone, held_at(seen, partner)))
			return false;
		any |= partner != NULL;
	}
	return any;
}

static const struct sect_event *common_lock(const struct sighting *seen)
{
	for (const struct held_lock *held = held_at(seen, seen->first); held; held = held->next)
		if (holds(held_at(seen, seen->last), held->acquired) &&
		    excludes_partners(seen, held->acquired))
			return held->acquired;
	return NULL;
}

// The lock that is held from the window's start to the racing access, and by the other side too.
static const struct sect_event *lock_up_to_race(const struct sighting *seen,
						struct anchor_index *index)
{
	const struct sect_event *own =
		find_event(index, &seen->window->race.access, position(seen->run, seen->first));
	const struct sect_event *partner = find_event(index, &seen->window->race.partner, 0);

	if (!own || !partner || !same_bytes(own, partner))
		return NULL;
	for (const struct held_lock *held = held_at(seen, seen->first); held; held = held->next)
		if (holds(held_at(seen, own), held->acquired) &&
		    locks_in_common(&(struct held_lock){ held->acquired }, held_at(seen, partner)))
			return held->acquired;
	return NULL;
}

static bool is_atomic(const struct sighting *seen)
{
	const struct sect_event *close = seen->place.edges[EDGE_CLOSE];

	// The point just before the closing access was inside the window.
	if (close && seen->window->edges[EDGE_CLOSE].preemptible && !event_is_switchable(close))
		return true;
	if (seen->first == seen->last)
		return !close && seen->window->edges[EDGE_OPEN].preemptible &&
		       seen->first->kind != SECT_ACQUIRED && !event_is_switchable(seen->first);
	for (const struct sect_event *event = seen->first + 1; event <= seen->last; event++)
		if (event->thread == seen->first->thread && event_is_switchable(event))
			return false;
	return true;
}

// Whether the window's thread was parked inside it at event @i, which is another thread's.
static bool is_inside(const struct sighting *seen, const struct sect_call *own, size_t i)
{
	const struct sect_event *open = seen->place.edges[EDGE_OPEN];
	const struct sect_event *close = seen->place.edges[EDGE_CLOSE];

	return i > (open ? position(seen->run, open) : own->begin) &&
	       (close ? i < position(seen->run, close)
		      : !(own->flags & SECT_CALL_DONE) || i < own->end);
}

// The lock, held at the window's end, for which the call @other had to wait inside the window.
static const struct sect_event *lock_waited_for(const struct sighting *seen,
						const struct sect_call *own,
						const struct sect_call *other)
{
	const struct run *run = seen->run;

	for (const struct sect_switch *sw = run->switches; sw < run->switches + run->n_switches;
	     sw++) {
		if (sw->at.kind != SECT_BLOCK || sw->at.call != other - run->calls || !sw->index ||
		    !is_inside(seen, own, sw->index - 1))
			continue;
		for (const struct held_lock *held = held_at(seen, seen->last); held;
		     held = held->next)
			if (held->acquired->addr == sw->at.addr &&
			    position(run, held->acquired) < sw->index)
				return held->acquired;
	}
	return NULL;
}

// The sleep that kept the call @other out of the window, whatever it slept on; or NULL.
static const struct sect_event *sleep_over_window(const struct sighting *seen,
						  const struct sect_call *own,
						  const struct sect_call *other)
{
	const struct sect_event *block = wait_for_event(seen->run, other, seen->last);

	for (int side = 0; side < EDGES; side++) {
		if (seen->place.partners[side] && seen->place.partners[side] < seen->last)
			return NULL;
	}
	return block && is_inside(seen, own, position(seen->run, block)) ? block : NULL;
}

static void note_outcome(const struct sighting *seen, struct window_evidence *evidence)
{
	for (int side = 0; side < EDGES; side++) {
		const struct window_edge *edge = &seen->window->edges[side];

		if (seen->place.apart[side])
			evidence->apart = edge;
		else if (edge->access.thread && !seen->place.edges[side])
			evidence->absent = &edge->access;
		else if (edge->partner.thread && !seen->place.partners[side])
			evidence->absent = &edge->partner;
		else
			continue;
		return;
	}
	evidence->raced = true;
}

static bool partners_inside(const struct sighting *seen, const struct sect_call *own)
{
	for (int side = 0; side < EDGES; side++) {
		const struct sect_event *partner = seen->place.partners[side];

		if (partner && !is_inside(seen, own, position(seen->run, partner)))
			return false;
	}
	return true;
}

// Where the other side makes no logged access, as in a double fetch, it is enough that it ran.
static bool lets_other_run(const struct sighting *seen)
{
	const struct run *run = seen->run;
	const struct sect_event *open = seen->place.edges[EDGE_OPEN];
	const struct sect_event *close = seen->place.edges[EDGE_CLOSE];

	if (!open || !close)
		return false;
	for (const struct sect_switch *sw = run->switches; sw + 1 < run->switches + run->n_switches;
	     sw++) {
		if (sw->reason == SECT_SWITCH_PREEMPT && sw->at.call == seen->first->call &&
		    sw->to != sw->at.thread && !sw[1].at.addr && sw->index > position(run, open) &&
		    sw->index <= position(run, close))
			return true;
	}
	return false;
}

static void observe_entry(const struct sighting *seen, struct symtab *st,
			  struct anchor_index *index, struct window_evidence *evidence)
{
	const struct run *run = seen->run;
	const struct window_edge *edges = seen->window->edges;
	const struct trace_anchor *partner = edges[EDGE_OPEN].partner.thread
						     ? &edges[EDGE_OPEN].partner
						     : &edges[EDGE_CLOSE].partner;
	const struct sect_call *other = anchor_find_call(index, partner);

	evidence->raced |= !partner->thread && lets_other_run(seen);
	if (!other || seen->first->call == SECT_NO_CALL)
		return;

	const struct sect_call *own = &run->calls[seen->first->call];
	const struct sect_event *lock = lock_waited_for(seen, own, other);
	const struct sect_event *block = sleep_over_window(seen, own, other);
	// An access that is absent says something only if its whole call had the chance to make it.
	bool whole_call = other->flags & SECT_CALL_DONE && other->end &&
			  is_inside(seen, own, other->begin) &&
			  is_inside(seen, own, other->end - 1);
	bool has_partner = seen->place.partners[EDGE_OPEN] || seen->place.partners[EDGE_CLOSE];

	if (lock && !evidence->waited_for)
		evidence->waited_for = describe_lock(st, run, lock);
	if (block && !evidence->waited_in)
		evidence->waited_in = wait_place(st, run, block);
	if (partners_inside(seen, own) && (has_partner || whole_call))
		note_outcome(seen, evidence);
}

// The statement may have moved to another function, so the write is known by its bytes.
static void observe_swap(const struct sighting *seen, struct window_evidence *evidence)
{
	const struct sect_event *open = seen->place.edges[EDGE_OPEN];
	const struct sect_event *partner = seen->place.partners[EDGE_CLOSE];
	const struct run *run = seen->run;

	if (!open || !partner || seen->window->edges[EDGE_CLOSE].access.point != TRACE_WRITE)
		return;
	for (const struct sect_event *own = run->events; own < run->events + run->n_events; own++) {
		if (own->kind != SECT_WRITE || !events_share_call(own, open) ||
		    !same_bytes(own, partner))
			continue;
		evidence->swapped |= own < open;
		evidence->closed |= own >= open;
	}
}

// A window that opens at a lock opens once the thread has it.
static const struct sect_event *past_request(const struct run *run, const struct sect_event *open)
{
	for (const struct sect_event *event = open;
	     open && open->kind == SECT_LOCK && event < run->events + run->n_events; event++)
		if (event->kind == SECT_ACQUIRED && event->addr == open->addr &&
		    events_share_call(event, open))
			return event;
	return open;
}

void race_window_observe(const struct race_window *window, struct symtab *st,
			 struct anchor_index *index, const struct run *run,
			 struct window_evidence *evidence)
{
	struct sighting seen = { window, race_window_locate(window, index, run), .run = run };
	const struct sect_event *const *edges = seen.place.edges;

	seen.place.edges[EDGE_OPEN] = past_request(run, edges[EDGE_OPEN]);
	seen.first = edges[EDGE_OPEN] ?: edges[EDGE_CLOSE];
	seen.last = edges[EDGE_CLOSE] ?: edges[EDGE_OPEN];
	if (!seen.first) {
		const struct sect_call *own =
			anchor_find_call(index, &window->edges[EDGE_CLOSE].access);

		evidence->untouched |=
			own && own->flags & SECT_CALL_DONE &&
			(seen.place.partners[EDGE_OPEN] || seen.place.partners[EDGE_CLOSE]);
		return;
	}

	g_autoptr(locksets) locks = locksets_create(run);

	seen.locks = locks;
	evidence->touched = true;

	const struct sect_event *lock = common_lock(&seen) ?: lock_up_to_race(&seen, index);

	if (lock && !evidence->lock)
		evidence->lock = describe_lock(st, run, lock);
	evidence->unlocked |= !lock && seen.first != seen.last &&
			      (seen.place.partners[EDGE_OPEN] || seen.place.partners[EDGE_CLOSE]);
	evidence->atomic |= !lock && is_atomic(&seen);
	// A statement that was rewritten may have been taken for a later one.
	if (edges[EDGE_OPEN] &&
	    anchor_find(index, &window->edges[EDGE_OPEN].access, false).grade < ANCHOR_REWRITTEN)
		observe_swap(&seen, evidence);
	observe_entry(&seen, st, index, evidence);
}
