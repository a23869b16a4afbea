// SPDX-License-Identifier: GPL-2.0-or-later
// A preemption can move some way along its thread, and the failure still shows: that is its
// window. Only passing an access that conflicts with what ran meanwhile can change anything, so
// those accesses are the steps, and the step at which the failure goes is an edge of the window.
// The accesses of that step and their partners are the race.
//
// Where no preemption has an edge, the failure needs only an order, and the switches that threads
// made by themselves are moved earlier in the same way.
//
// Every experiment is a canonical run. In a guest that has run before, a failure can go missing
// for reasons of its own, such as what an old stack holds, and that would confirm a bystander.
#include "search/blame.h"

#include "analysis/conflict.h"
#include "analysis/marking.h"
#include "search/data_race.h"
#include "search/window.h"
#include "util/interrupt.h"
#include "util/term.h"

// A minimal schedule needs a handful. This bounds the wait for one that is far from minimal.
#define MAX_RUNS 48
#define MAX_OWN_SWITCHES 4

struct blame {
	struct session *session;
	const struct run *run;
	const GArray *rules;
	struct locksets *locks;
	GArray *conflicts;
	GArray *edges; // struct edge
	unsigned runs;
};

struct edge {
	struct race race;
	unsigned weight;
};

// One place to move a switch to, and the pairs that change order there and not a step before.
struct step {
	uint32_t cut;
	GArray *races;
	struct run *outcome; // NULL until it has been tried
};

static void step_clear(void *data)
{
	struct step *step = data;

	g_array_unref(step->races);
	g_clear_pointer(&step->outcome, run_unref);
}

static struct step *step_at(GArray *steps, size_t index)
{
	return &g_array_index(steps, struct step, index);
}

static void add_step(GArray *steps, uint32_t cut, const struct race *race)
{
	array_each(struct step, step, steps) {
		if (step->cut == cut) {
			g_array_append_val(step->races, *race);
			return;
		}
	}

	struct step step = { cut, g_array_new(false, false, sizeof(struct race)) };

	g_array_append_val(step.races, *race);
	g_array_append_val(steps, step);
}

static int compare_steps(const void *pa, const void *pb, void *earlier)
{
	const struct step *a = pa, *b = pb;

	return ((a->cut > b->cut) - (a->cut < b->cut)) * (earlier ? -1 : 1);
}

static bool crosses(const struct window *window, const struct conflict *conflict, bool earlier)
{
	uint32_t own = earlier ? conflict->first : conflict->second;
	uint32_t other = earlier ? conflict->second : conflict->first;

	return window->run->events[own].thread == window->sw->at.thread && own >= window->begin &&
	       own < window->end && other >= window->sw->index && other < window->resumed &&
	       other < window->run->failed_at;
}

// The steps on one side of the switch, the nearest first.
static GArray *find_steps(const struct blame *blame, const struct window *window, bool earlier)
{
	GArray *steps = g_array_new(false, false, sizeof(struct step));

	g_array_set_clear_func(steps, step_clear);
	array_each(struct conflict, conflict, blame->conflicts) {
		struct race race = { conflict->first, conflict->second };

		if (!crosses(window, conflict, earlier) ||
		    access_is_machinery(blame->session->symtab, &blame->run->events[race.second]))
			continue;

		uint32_t cut = window_cut(window, &race);

		if (cut != NO_EVENT || !earlier)
			add_step(steps, cut, &race);
	}
	g_array_sort_with_data(steps, compare_steps, GINT_TO_POINTER(earlier));
	// Past the last pair the thread may do the same again, unseen because it crashed first.
	if (!earlier && steps->len && step_at(steps, steps->len - 1)->cut != NO_EVENT) {
		struct step drop = { NO_EVENT, g_array_ref(step_at(steps, steps->len - 1)->races) };

		g_array_append_val(steps, drop);
	}
	return steps;
}

static struct sr_error *try_at(struct blame *blame, const struct window *window, struct step *step,
			       const struct sect_event *at)
{
	g_autoptr(GArray) rules = window_rules(window, blame->rules, (void *)step->races->data, at);

	SR_TRY(interrupt_check());
	term_progress("moving the switches: run %u", ++blame->runs);
	g_clear_pointer(&step->outcome, run_unref);
	return session_confirm(blame->session, rules, &step->outcome);
}

// A read that now sees another value may lead its thread away from the place that was meant for
// the switch. This is the first place after that read on the path that it took instead.
static const struct sect_event *place_on_new_path(const struct window *window,
						  const struct step *step)
{
	const struct run *outcome = step->outcome;
	uint32_t last = g_array_index(step->races, struct race, step->races->len - 1).second;

	if (step->cut == NO_EVENT || step->cut < window->resumed ||
	    locksets_at(window->locks, last) != locksets_at(window->locks, step->cut) ||
	    event_find_again(window->run, step->cut, outcome) != NO_EVENT)
		return NULL;

	uint32_t found = event_find_again(window->run, last, outcome);

	for (size_t i = (size_t)found + 1; i < outcome->n_events; i++) {
		if (outcome->events[i].thread == outcome->events[found].thread &&
		    event_is_switchable(&outcome->events[i]))
			return &outcome->events[i];
	}
	return NULL;
}

static struct sr_error *try_step(struct blame *blame, const struct window *window,
				 struct step *step)
{
	SR_TRY(try_at(blame, window, step,
		      step->cut == NO_EVENT ? NULL : &blame->run->events[step->cut]));

	const struct sect_event *place =
		step->outcome->title ? NULL : place_on_new_path(window, step);

	if (!place)
		return NULL;

	struct sect_event at = *place;

	return try_at(blame, window, step, &at);
}

// The nearest step at which the failure goes, or NULL. Most windows are narrow, so the stride
// starts at one and doubles; then the last stride is halved down. One race has many titles, so any
// failure counts as the same.
static struct sr_error *find_edge(struct blame *blame, const struct window *window, GArray *steps,
				  const struct step **ret)
{
	size_t low = 0, high = steps->len, stride = 1;

	while (low < high && blame->runs < MAX_RUNS) {
		size_t probe =
			high < steps->len ? low + (high - low) / 2 : MIN(low + stride, high) - 1;

		SR_TRY(try_step(blame, window, step_at(steps, probe)));
		if (step_at(steps, probe)->outcome->title)
			low = probe + 1;
		else
			high = probe;
		stride = low;
	}
	*ret = low == high && high < steps->len ? step_at(steps, high) : NULL;
	return NULL;
}

static bool reads_another_value(const struct run *run, uint32_t index, const struct run *outcome)
{
	const struct sect_event *event = &run->events[index];
	uint32_t again =
		event->kind == SECT_READ ? event_find_again(run, index, outcome) : NO_EVENT;

	return again != NO_EVENT && event->flags & outcome->events[again].flags & SECT_HAS_VALUE &&
	       event->value != outcome->events[again].value;
}

static bool shares_lock(const struct blame *blame, const struct race *race)
{
	return locks_in_common(locksets_at(blame->locks, race->first),
			       locksets_at(blame->locks, race->second));
}

// How likely this pair, among those of one step, is the one that made the difference.
static unsigned pair_score(const struct blame *blame, const struct step *step,
			   const struct race *race)
{
	const struct run *run = blame->run;
	const struct sect_event *first = &run->events[race->first];
	const struct sect_event *second = &run->events[race->second];
	bool flipped =
		race_order(run, race->first, race->second, step->outcome) == RACE_ORDER_FLIPPED;
	bool matters = first->kind == SECT_FREE ||
		       reads_another_value(run, race->first, step->outcome) ||
		       reads_another_value(run, race->second, step->outcome);

	return flipped << 4 | matters << 3 | (first->kind == SECT_FREE) << 2 |
	       !shares_lock(blame, race) << 1 | (first->kind != second->kind);
}

// Of two pairs that score alike, the one whose accesses are nearer shares the fewest others.
static struct race best_pair(const struct blame *blame, const struct step *step)
{
	struct race best = g_array_index(step->races, struct race, 0);
	unsigned best_score = pair_score(blame, step, &best);

	array_each(struct race, race, step->races) {
		unsigned score = pair_score(blame, step, race);

		if (score > best_score || (score == best_score &&
					   race->second - race->first < best.second - best.first)) {
			best = *race;
			best_score = score;
		}
	}
	return best;
}

static bool is_unmarked(const struct blame *blame, uint32_t index)
{
	return blame->run->events[index].kind == SECT_FREE ||
	       access_marking(blame->session->symtab, blame->run, index) == MARKING_PLAIN;
}

// Each edge is needed for the failure. But a pair that a lock or two marked accesses provide for
// was foreseen by whoever wrote it, and the bug is more likely in a pair that was not.
static void add_edge(struct blame *blame, const struct step *step)
{
	struct race race = best_pair(blame, step);
	g_autofree char *trouble = run_trouble(step->outcome);

	race.confirmed = !trouble && race_order(blame->run, race.first, race.second,
						step->outcome) == RACE_ORDER_FLIPPED;

	struct edge edge = { race, race.confirmed << 2 | !shares_lock(blame, &race) << 1 |
					   (is_unmarked(blame, race.first) ||
					    is_unmarked(blame, race.second)) };

	g_array_append_val(blame->edges, edge);
}

static struct sr_error *slide(struct blame *blame, const struct window *window, bool earlier)
{
	g_autoptr(GArray) steps = find_steps(blame, window, earlier);
	const struct step *edge;

	SR_TRY(find_edge(blame, window, steps, &edge));
	if (edge)
		add_edge(blame, edge);
	return NULL;
}

static bool has_confirmed(const struct blame *blame)
{
	array_each(struct edge, edge, blame->edges) {
		if (edge->race.confirmed)
			return true;
	}
	return false;
}

static struct sr_error *find_edges(struct blame *blame)
{
	const struct run *run = blame->run;
	unsigned tried = 0;

	for (size_t i = 0; i < run->n_switches; i++) {
		struct window window =
			window_of(run, blame->locks, blame->rules, &run->switches[i]);

		if (!window.rule || !run_is_preemption(run, window.sw))
			continue;
		SR_TRY(slide(blame, &window, true));
		SR_TRY(slide(blame, &window, false));
	}
	for (size_t i = run->n_switches;
	     i-- && tried < MAX_OWN_SWITCHES && !has_confirmed(blame);) {
		struct window window =
			window_of(run, blame->locks, blame->rules, &run->switches[i]);
		unsigned runs = blame->runs;

		if (!window.rule)
			SR_TRY(slide(blame, &window, true));
		tried += blame->runs > runs;
	}
	return NULL;
}

// With nothing better to go on: the last pair that the failing thread's last access is part of.
static void add_last_conflict(const struct blame *blame, GArray *races)
{
	const struct sect_event *fault = run_faulting_access(blame->run);
	struct race last = { NO_EVENT };

	array_each(struct conflict, conflict, blame->conflicts) {
		if (&blame->run->events[conflict->second] == fault &&
		    (last.first == NO_EVENT || conflict->first > last.first))
			last = (struct race){ conflict->first, conflict->second };
	}
	if (last.first != NO_EVENT)
		g_array_append_val(races, last);
}

static int compare_edges(const void *pa, const void *pb)
{
	return (int)((const struct edge *)pb)->weight - (int)((const struct edge *)pa)->weight;
}

static bool is_listed(const GArray *races, const struct race *race)
{
	array_each(struct race, other, races) {
		if (other->first == race->first && other->second == race->second)
			return true;
	}
	return false;
}

struct sr_error *blame_races(struct session *session, const struct run *run, const GArray *rules,
			     GArray **ret, unsigned *runs)
{
	g_autoptr(locksets) locks = locksets_create(run);
	g_autoptr(GArray) conflicts = conflicts_find(run, &(struct conflict_opts){});
	g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
	struct blame blame = { session, run, rules, locks, conflicts, edges };
	struct edge shown = {};

	// A data race as such is its own failure, and there is nothing to experiment on.
	if (!run->report && run->title &&
	    data_race_shows(session->symtab, run, run->title, &shown.race))
		g_array_append_val(edges, shown);

	struct sr_error *err = edges->len ? NULL : find_edges(&blame);

	term_progress_end();
	*runs += blame.runs;
	if (err)
		return err;
	*ret = g_array_new(false, false, sizeof(struct race));
	g_array_sort(edges, compare_edges);
	array_each(struct edge, edge, edges) {
		if (!is_listed(*ret, &edge->race))
			g_array_append_val(*ret, edge->race);
	}
	if (!edges->len)
		add_last_conflict(&blame, *ret);
	return NULL;
}

static const char *function_of(struct symtab *st, const struct run *run, uint32_t index)
{
	const struct source_frame *frame = describe_frame(st, run, &run->events[index]);

	return frame ? frame->function : "?";
}

char *race_identity(struct symtab *st, const struct run *run, const struct race *race)
{
	g_autofree char *object =
		describe_shared(st, run, &run->events[race->first], &run->events[race->second]);
	// Which bucket or slot it was is an accident.
	g_autoptr(GRegex) index = g_regex_new("\\[\\d+\\]", G_REGEX_RAW, 0, NULL);
	g_autofree char *field =
		g_regex_replace_literal(index, object ?: "?", -1, 0, "[]", 0, NULL);
	const char *a = function_of(st, run, race->first), *b = function_of(st, run, race->second);
	bool in_order = strcmp(a, b) <= 0;

	return g_strdup_printf("%s: %s / %s", field, in_order ? a : b, in_order ? b : a);
}
