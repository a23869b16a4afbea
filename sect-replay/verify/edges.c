// SPDX-License-Identifier: GPL-2.0-or-later
// The edges of each window, on the kernel that has the bug.
//
// A window that is taken too wide is the dangerous mistake: on another kernel, a thread that got
// into its harmless margin would pass for one that got into the race. So each edge is tested: the
// failure must still show with the preemption moved right up to it.
#include "analysis/conflict.h"
#include "trace/capture.h"
#include "replay/same_failure.h"
#include "verify/race_window.h"
#include "analysis/window.h"
#include "util/interrupt.h"

struct finder {
	struct session *session;
	const struct run *run;
	struct trace *trace;
	const GArray *races;
	GArray *conflicts, *rules;
	struct failure_test *test;
	struct anchor_index *index;
	unsigned *runs;
};

// A preemption, and the events of its thread between which it is known to lie.
struct parking {
	const struct sect_switch *sw;
	uint32_t resumed;
	struct race edges[EDGES]; // @first is the thread's own access, and @second the partner
};

const struct sect_switch *switch_with_key(const struct run *run, uint64_t key)
{
	for (size_t i = 0; i < run->n_switches; i++)
		if (run->switches[i].at.key == key)
			return &run->switches[i];
	return NULL;
}

void rules_move(GArray *rules, uint64_t from, uint64_t to)
{
	array_each(struct sect_rule, rule, rules)
		if (rule->key == from)
			rule->key = to;
}

static bool is_own(const struct finder *finder, const struct parking *parking, uint32_t index)
{
	const struct sect_event *event = &finder->run->events[index];

	return event->thread == parking->sw->at.thread && event->call == parking->sw->at.call;
}

// Keep the pair nearest to the switch on each side, of those whose other access came meanwhile.
static void offer(const struct finder *finder, const struct parking *parking, uint32_t first,
		  uint32_t second, struct race nearest[EDGES])
{
	bool opens = is_own(finder, parking, first);
	struct race pair = { opens ? first : second, opens ? second : first };
	struct race *best = &nearest[opens ? EDGE_OPEN : EDGE_CLOSE];

	if (!is_own(finder, parking, pair.first) || pair.second < parking->sw->index ||
	    pair.second >= parking->resumed)
		return;
	if (best->first == NO_EVENT ||
	    (opens ? pair.first > best->first : pair.first < best->first))
		*best = pair;
}

static void guess_edges(const struct finder *finder, struct parking *parking)
{
	const struct race none = { NO_EVENT, NO_EVENT };
	struct race nearest[EDGES] = { none, none };

	memcpy(parking->edges, nearest, sizeof(nearest));
	array_each(const struct race, race, finder->races)
		if (race->confirmed)
			offer(finder, parking, race->first, race->second, parking->edges);

	// A third thread that merely ran meanwhile is no part of the window.
	uint32_t known = MIN(parking->edges[EDGE_OPEN].second, parking->edges[EDGE_CLOSE].second);
	const struct sect_event *events = finder->run->events;

	array_each(const struct conflict, conflict, finder->conflicts)
		if (known == NO_EVENT || events[conflict->first].thread == events[known].thread ||
		    events[conflict->second].thread == events[known].thread)
			offer(finder, parking, conflict->first, conflict->second, nearest);
	for (int side = 0; side < EDGES; side++)
		if (parking->edges[side].first == NO_EVENT)
			parking->edges[side] = nearest[side];
}

// The points to which the preemption can move on one side, up to the edge there, nearest first.
static GArray *points_towards(const struct finder *finder, const struct parking *parking, int side)
{
	const struct run *run = finder->run;
	uint32_t edge = parking->edges[side].first;
	GArray *points = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	uint32_t step = side == EDGE_OPEN ? UINT32_MAX : 1;
	uint32_t start = side == EDGE_OPEN ? parking->sw->index : parking->resumed;

	if (side == EDGE_CLOSE && edge == NO_EVENT)
		return points;
	for (uint32_t i = start + step; i < run->n_events; i += step) {
		if (side == EDGE_OPEN ? i == edge : i > edge)
			break;
		if (is_own(finder, parking, i) && event_is_switchable(&run->events[i]))
			g_array_append_val(points, i);
	}
	return points;
}

static struct sr_error *fails_at(struct finder *finder, const struct parking *parking,
				 uint32_t point, bool *ret)
{
	g_autoptr(GArray) rules = g_array_copy(finder->rules);
	g_autoptr(run) tried = NULL;

	rules_move(rules, parking->sw->at.key, finder->run->events[point].key);
	SR_TRY(interrupt_check());
	SR_TRY(session_confirm(finder->session, rules, &tried));
	++*finder->runs;

	g_autofree char *title = failure_test_title(finder->test, tried);

	*ret = title;
	return NULL;
}

// The thread's step from the point @from to its next makes the difference. Of the accesses in that
// step, take the one nearest to the window that conflicts with another thread's.
static struct race edge_in_step(const struct finder *finder, const struct parking *parking,
				uint32_t from, int side)
{
	struct race edge = { from, NO_EVENT };
	uint32_t end = from + 1;

	while (end < finder->run->n_events &&
	       !(is_own(finder, parking, end) && event_is_switchable(&finder->run->events[end])))
		end++;
	array_each(const struct conflict, conflict, finder->conflicts) {
		uint32_t own = side == EDGE_OPEN ? conflict->first : conflict->second;
		uint32_t other = side == EDGE_OPEN ? conflict->second : conflict->first;

		if (own < from || own >= end || !is_own(finder, parking, own))
			continue;
		if (edge.second == NO_EVENT ||
		    (side == EDGE_OPEN ? own > edge.first : own < edge.first))
			edge = (struct race){ own, other };
	}
	return edge;
}

static struct sr_error *test_edge(struct finder *finder, struct parking *parking, int side)
{
	g_autoptr(GArray) points = points_towards(finder, parking, side);
	const uint32_t *point = (const void *)points->data;
	// It fails at the points before @low, and not at @high. The guess is tried first.
	unsigned low = 0, high = points->len;

	while (low < high) {
		unsigned probe = high == points->len ? high - 1 : (low + high) / 2;
		bool fails = false;

		SR_TRY(fails_at(finder, parking, point[probe], &fails));
		if (fails)
			low = probe + 1;
		else
			high = probe;
	}
	if (high == points->len)
		return NULL;

	uint32_t last_inside = high ? point[high - 1] : parking->resumed;

	parking->edges[side] =
		edge_in_step(finder, parking, side == EDGE_OPEN ? point[high] : last_inside, side);
	return NULL;
}

static struct trace_anchor keep_anchor(struct finder *finder, uint32_t event)
{
	if (event == NO_EVENT)
		return (struct trace_anchor){ 0 };

	struct trace_anchor anchor = anchor_of_event(finder->index, event);

	return anchor_copy(&anchor, finder->trace->strings);
}

// The other thread may only wait for a lock in the window, and make its racing access afterwards.
static struct window_edge race_after(struct finder *finder, const struct parking *parking)
{
	array_each(const struct race, race, finder->races) {
		bool leads = is_own(finder, parking, race->first);
		uint32_t own = leads ? race->first : race->second;

		if (race->confirmed && is_own(finder, parking, own) && own >= parking->resumed)
			return (struct window_edge){ keep_anchor(finder, own),
						     keep_anchor(finder, leads ? race->second
									       : race->first) };
	}
	return (struct window_edge){ 0 };
}

static struct sr_error *find_window(struct finder *finder, const struct trace_switch *recorded,
				    struct race_window *window)
{
	const struct run *run = finder->run;
	const struct sect_switch *sw = switch_with_key(run, recorded->key);
	struct parking parking = { sw, (uint32_t)thread_next_event(run, sw->at.thread, sw->index) };

	guess_edges(finder, &parking);
	for (int side = 0; side < EDGES; side++) {
		const struct race *edge = &parking.edges[side];

		SR_TRY(test_edge(finder, &parking, side));
		window->edges[side] = (struct window_edge){
			keep_anchor(finder, edge->first),
			keep_anchor(finder, edge->second),
			edge->first != NO_EVENT && event_is_switchable(&run->events[edge->first]),
		};
	}
	if (!window->edges[EDGE_OPEN].partner.thread && !window->edges[EDGE_CLOSE].partner.thread)
		window->race = race_after(finder, &parking);
	// The other thread may have crashed before this one could go on.
	if (!window->edges[EDGE_CLOSE].access.thread)
		window->edges[EDGE_CLOSE] =
			(struct window_edge){ recorded->at, .preemptible = true };
	return NULL;
}

struct sr_error *race_windows_find(struct session *session, const struct run *run,
				   const GArray *races, struct trace *trace, GArray *windows,
				   unsigned *runs)
{
	g_autoptr(anchor_index) index = anchor_index_new(session->symtab, run);
	g_autoptr(GArray) conflicts = conflicts_find(run, &(struct conflict_opts){ 0 });
	g_autoptr(GArray) rules = trace_get_rules(trace);
	g_autoptr(failure_test) test = failure_test_new(session, trace);
	struct finder finder = { session, run, trace, races, conflicts, rules, test, index, runs };

	SR_TRY(failure_test_baseline(test, runs, NULL));
	for (unsigned i = 0; i < trace->switches->len; i++) {
		const struct trace_switch *sw =
			&g_array_index(trace->switches, struct trace_switch, i);
		struct race_window window = { .switch_index = i };

		if (!sw->preemption)
			continue;
		SR_TRY(find_window(&finder, sw, &window));
		g_array_append_val(windows, window);
	}
	return NULL;
}
