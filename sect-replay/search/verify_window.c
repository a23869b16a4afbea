// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/verify_window.h"

#include "analysis/conflict.h"
#include "analysis/describe.h"
#include "analysis/lockset.h"
#include "search/window.h"

static size_t position(const struct run *run, const struct sect_event *event)
{
	return (size_t)(event - run->events);
}

struct pair {
	uint32_t own, partner;
	bool known;
};

// Keep the pair nearest to @sw on each side, of those whose other access came while it was parked.
static void offer(const struct run *run, const struct sect_switch *sw, size_t resumed,
		  uint32_t first, uint32_t second, struct pair nearest[EDGES])
{
	bool opens = run->events[first].thread == sw->at.thread;
	struct pair pair = { opens ? first : second, opens ? second : first, true };
	struct pair *best = &nearest[opens ? EDGE_OPEN : EDGE_CLOSE];

	if (run->events[pair.own].thread != sw->at.thread ||
	    run->events[pair.own].call != sw->at.call || pair.partner < sw->index ||
	    pair.partner >= resumed)
		return;
	if (!best->known || (opens ? pair.own > best->own : pair.own < best->own))
		*best = pair;
}

// Blame knows the true edges. Where it names none, the nearest conflict lies inside the window,
// which asks no less of a fix.
static void find_edges(const struct run *run, const struct sect_switch *sw, const GArray *races,
		       const GArray *conflicts, struct pair ret[EDGES])
{
	struct pair nearest[EDGES] = { 0 };
	size_t resumed = thread_next_event(run, sw->at.thread, sw->index);

	array_each(const struct race, race, races)
		if (race->confirmed)
			offer(run, sw, resumed, race->first, race->second, ret);
	array_each(const struct conflict, conflict, conflicts)
		offer(run, sw, resumed, conflict->first, conflict->second, nearest);
	for (int side = 0; side < EDGES; side++)
		if (!ret[side].known)
			ret[side] = nearest[side];
}

static struct trace_anchor keep_anchor(struct anchor_index *index, size_t event,
				       struct trace *trace)
{
	struct trace_anchor anchor = anchor_of_event(index, event);

	return anchor_copy(&anchor, trace->strings);
}

const struct sect_switch *switch_with_key(const struct run *run, uint64_t key)
{
	for (size_t i = 0; i < run->n_switches; i++)
		if (run->switches[i].at.key == key)
			return &run->switches[i];
	return NULL;
}

GArray *race_windows_find(struct symtab *st, const struct run *run, const GArray *races,
			  struct trace *trace)
{
	g_autoptr(anchor_index) index = anchor_index_new(st, run);
	g_autoptr(GArray) conflicts = conflicts_find(run, &(struct conflict_opts){ 0 });
	GArray *windows = g_array_new(FALSE, TRUE, sizeof(struct race_window));

	for (unsigned i = 0; i < trace->switches->len; i++) {
		const struct trace_switch *sw =
			&g_array_index(trace->switches, struct trace_switch, i);
		struct race_window window = { .switch_index = i };
		struct pair pairs[EDGES] = { 0 };

		if (!sw->preemption)
			continue;
		find_edges(run, switch_with_key(run, sw->key), races, conflicts, pairs);
		for (int side = 0; side < EDGES; side++)
			if (pairs[side].known)
				window.edges[side] = (struct window_edge){
					keep_anchor(index, pairs[side].own, trace),
					keep_anchor(index, pairs[side].partner, trace),
					event_is_switchable(&run->events[pairs[side].own]),
				};
		// The other thread may have crashed before this one could go on.
		if (!pairs[EDGE_CLOSE].known)
			window.edges[EDGE_CLOSE] =
				(struct window_edge){ sw->at, .preemptible = true };
		g_array_append_val(windows, window);
	}
	return windows;
}

static const struct sect_event *find_event(struct anchor_index *index,
					   const struct trace_anchor *anchor, size_t from)
{
	return anchor->thread ? anchor_find_event(index, anchor, from) : NULL;
}

struct window_place race_window_locate(const struct race_window *window, struct anchor_index *index,
				       const struct run *run)
{
	struct window_place place = { 0 };
	size_t from = 0;

	for (int side = 0; side < EDGES; side++) {
		const struct window_edge *edge = &window->edges[side];
		const struct sect_event *partner = find_event(index, &edge->partner, 0);
		const struct sect_event *own = find_event(index, &edge->access, from);

		// However the code was rewritten, it still touches the same bytes.
		if (!own && partner)
			own = anchor_find_access(index, &edge->access, from, partner->addr,
						 partner->size);
		place.edges[side] = own;
		place.partners[side] = partner;
		from = own ? position(run, own) + 1 : 0;
	}
	return place;
}

void window_evidence_clear(struct window_evidence *evidence)
{
	g_free(evidence->lock);
	g_free(evidence->waited_for);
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

static bool is_atomic(const struct sighting *seen)
{
	if (seen->first == seen->last) {
		int side = seen->place.edges[EDGE_OPEN] ? EDGE_OPEN : EDGE_CLOSE;

		return seen->window->edges[side].preemptible && !event_is_switchable(seen->first);
	}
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

static const struct trace_anchor *first_absent(const struct sighting *seen)
{
	for (int side = 0; side < EDGES; side++) {
		const struct window_edge *edge = &seen->window->edges[side];

		if (edge->access.thread && !seen->place.edges[side])
			return &edge->access;
		if (edge->partner.thread && !seen->place.partners[side])
			return &edge->partner;
	}
	return NULL;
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

static void observe_entry(const struct sighting *seen, struct symtab *st,
			  struct anchor_index *index, struct window_evidence *evidence)
{
	const struct run *run = seen->run;
	const struct window_edge *edges = seen->window->edges;
	const struct trace_anchor *partner = edges[EDGE_OPEN].partner.thread
						     ? &edges[EDGE_OPEN].partner
						     : &edges[EDGE_CLOSE].partner;
	const struct sect_call *other = anchor_find_call(index, partner);

	if (!other || seen->first->call == SECT_NO_CALL)
		return;

	const struct sect_call *own = &run->calls[seen->first->call];
	const struct sect_event *lock = lock_waited_for(seen, own, other);
	const struct trace_anchor *absent = first_absent(seen);
	// An access that is absent says something only if its whole call had the chance to make it.
	bool whole_call = other->flags & SECT_CALL_DONE && other->end &&
			  is_inside(seen, own, other->begin) &&
			  is_inside(seen, own, other->end - 1);
	bool has_partner = seen->place.partners[EDGE_OPEN] || seen->place.partners[EDGE_CLOSE];

	if (lock && !evidence->waited_for)
		evidence->waited_for = describe_lock(st, run, lock);
	if (!partners_inside(seen, own) || !(has_partner || whole_call))
		return;
	if (absent)
		evidence->absent = absent;
	else
		evidence->raced = true;
}

void race_window_observe(const struct race_window *window, struct symtab *st,
			 struct anchor_index *index, const struct run *run,
			 struct window_evidence *evidence)
{
	struct sighting seen = { window, race_window_locate(window, index, run), .run = run };
	const struct sect_event *const *edges = seen.place.edges;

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

	const struct sect_event *lock = common_lock(&seen);

	if (lock && !evidence->lock)
		evidence->lock = describe_lock(st, run, lock);
	evidence->atomic |= !lock && is_atomic(&seen);
	observe_entry(&seen, st, index, evidence);
}
