// SPDX-License-Identifier: GPL-2.0-or-later
// The accesses at the edges of each preemption's window (blame/edge.h), and their partners, are
// the races. Where no preemption has an edge, the failure needs only an order, and the switches
// that threads made by themselves are moved earlier in the same way. The chain is then followed to
// the other calls that it needs (blame/chain.h), and its cause is put first (blame/rank.h).
#include "blame/blame.h"

#include "analysis/conflict.h"
#include "analysis/history.h"
#include "analysis/subject.h"
#include "blame/chain.h"
#include "blame/rank.h"
#include "analysis/data_race.h"
#include "blame/edge.h"
#include "util/term.h"

#define MAX_OWN_SWITCHES 10
// How many steps beyond an edge an earlier check is looked for.
#define MAX_EARLIER_CHECKS 2

static const char *function_of(struct symtab *st, const struct run *run, uint32_t index)
{
	const struct source_frame *frame = subject_frame(st, run, &run->events[index]);

	return frame ? frame->function : "?";
}

// Whether @race is another read by the function that makes @edge's, of what is written sooner.
static bool is_earlier_check(const struct blame *blame, const struct race *race,
			     const struct race *edge)
{
	struct symtab *st = blame->session->symtab;
	const struct sect_event *events = blame->run->events;
	const struct sect_event *read = &events[race->first], *last = &events[edge->first];

	return read->kind == SECT_READ && last->kind == SECT_READ && read->call == last->call &&
	       read->stack == last->stack && read->addr != last->addr &&
	       race->second < edge->second &&
	       events[race->second].thread == events[edge->second].thread &&
	       streq(function_of(st, blame->run, race->first),
		     function_of(st, blame->run, edge->first));
}

// Let the other thread make just the write of @race before its read, and leave the rest as it is.
static struct sr_error *flip_alone(struct blame *blame, const struct window *window,
				   struct step *step, const struct race *race)
{
	const struct run *run = blame->run;
	const struct sect_event *own = &run->events[step->cut], *other = &run->events[race->second];
	g_autoptr(GArray) rules = g_array_copy((GArray *)blame->rules);
	const struct sect_event *after = other + 1;

	while (after < &run->events[window->resumed] &&
	       (after->thread != other->thread || !event_is_switchable(after)))
		after++;
	if (after >= &run->events[window->resumed])
		return NULL;

	struct sect_rule detour[] = { { own->key, window->rule->to, window->rule->hold_ms },
				      { after->key, run->threads[own->thread].name } };

	g_array_append_vals(rules, detour, G_N_ELEMENTS(detour));
	return step_run(blame, step, rules);
}

// A function may test several things, any one of which would have saved it. The edge is only the
// last of them. An earlier one that saves it too, and that the other thread gets to sooner, is
// where the two first cross, so it takes the edge's place in the order.
static struct sr_error *add_earlier_check(struct blame *blame, const struct window *window,
					  GArray *steps, struct step *edge, GArray *suspects)
{
	const struct step *end = &g_array_index(steps, struct step, steps->len);

	for (struct step *step = edge + 1; step < end && step <= edge + MAX_EARLIER_CHECKS;
	     step++) {
		struct suspect *last = &g_array_index(suspects, struct suspect, suspects->len - 1);
		const struct race *check = NULL;

		array_each(struct race, race, step->races) {
			if (is_earlier_check(blame, race, &last->race))
				check = race;
		}
		if (!check)
			break;
		g_clear_pointer(&step->outcome, run_unref);
		SR_TRY(flip_alone(blame, window, step, check));
		if (step->outcome && race_is_confirmed(blame->run, check, step->outcome) &&
		    reads_another_value(blame->run, check->first, step->outcome)) {
			last->race.superseded = true;
			suspects_add(suspects, blame->run, check, step->outcome);
		}
	}
	return NULL;
}

// The thread gets ahead while the other one sleeps with a lock. No place for the switch changes
// that, but time does. A pair found so is the window's first edge.
static struct sr_error *outwait(struct blame *blame, const struct window *window, GArray *suspects,
				bool *found)
{
	g_autoptr(GArray) steps = steps_of_hold_up(blame, window);

	if (!steps->len)
		return NULL;

	g_autoptr(GArray) rules = window_rules_held(window, blame->rules);
	struct step *step = (void *)steps->data;

	SR_TRY(step_run(blame, step, rules));

	struct race race = best_pair(blame, step, suspects);

	*found = race_is_confirmed(blame->run, &race, step->outcome);
	if (*found)
		suspects_add(suspects, blame->run, &race, step->outcome);
	return NULL;
}

static struct sr_error *slide(struct blame *blame, const struct window *window, bool earlier,
			      GArray *suspects)
{
	g_autoptr(GArray) steps = steps_find(blame, window, earlier);
	struct step *edge;

	SR_TRY(edge_find(blame, window, steps, &edge));
	if (!edge)
		return NULL;

	struct race race = best_pair(blame, edge, suspects);
	bool confirmed = suspects_add(suspects, blame->run, &race, edge->outcome)->race.confirmed;

	if (earlier && window->rule && confirmed)
		SR_TRY(add_earlier_check(blame, window, steps, edge, suspects));
	return NULL;
}

// The last write of a callback in @window that the failing call met, with its first access to that.
static struct race last_write_met(const struct blame *blame, const struct window *window)
{
	const struct run *run = blame->run;
	struct race last = { NO_EVENT };

	array_each(struct conflict, conflict, blame->conflicts) {
		const struct sect_event *write = &run->events[conflict->first];

		if (write->kind != SECT_READ &&
		    run->threads[write->thread].kind != SECT_THREAD_TASK &&
		    conflict->first >= window->sw->index && conflict->first < window->resumed &&
		    conflict->first != last.first &&
		    events_share_call(&run->events[conflict->second],
				      &run->events[run->n_events - 1]))
			last = (struct race){ conflict->first, conflict->second };
	}
	return last;
}

// A rule that is no preemption may let time pass, so that a callback comes between two threads.
static struct sr_error *try_without_hold(struct blame *blame, const struct window *window,
					 GArray *suspects)
{
	const struct race race = last_write_met(blame, window);
	struct step step = { NO_EVENT };

	if (race.first == NO_EVENT)
		return NULL;

	g_autoptr(GArray) rules = window_rules(window, blame->rules, &race, NULL);

	SR_TRY(step_run(blame, &step, rules));
	if (race_is_confirmed(blame->run, &race, step.outcome))
		suspects_add(suspects, blame->run, &race, step.outcome);
	run_unref(step.outcome);
	return NULL;
}

static bool has_confirmed(const struct blame *blame, const GArray *suspects, bool unlocked)
{
	array_each(struct suspect, suspect, suspects) {
		if (suspect->race.confirmed && !(unlocked && shares_lock(blame, &suspect->race)))
			return true;
	}
	return false;
}

static struct sr_error *find_suspects(struct blame *blame, GArray *suspects)
{
	const struct run *run = blame->run;
	unsigned tried = 0;

	for (size_t i = 0; i < run->n_switches; i++) {
		struct window window =
			window_of(run, blame->locks, blame->rules, &run->switches[i]);

		if (window.rule && window.rule->hold_ms && !run_is_preemption(run, window.sw))
			SR_TRY(try_without_hold(blame, &window, suspects));
		if (!window.rule || !run_is_preemption(run, window.sw))
			continue;

		bool opened = false;

		SR_TRY(slide(blame, &window, false, suspects));
		SR_TRY(outwait(blame, &window, suspects, &opened));
		if (!opened)
			SR_TRY(slide(blame, &window, true, suspects));
	}
	if (has_confirmed(blame, suspects, false))
		return chain_extend(blame, suspects);
	// Any failure needs its set-up before its tear-down, so a pair under one lock settles
	// nothing.
	for (size_t i = run->n_switches;
	     i-- && tried < MAX_OWN_SWITCHES && !has_confirmed(blame, suspects, true);) {
		struct window window =
			window_of(run, blame->locks, blame->rules, &run->switches[i]);
		unsigned runs = blame->runs;

		if (!window.rule)
			SR_TRY(slide(blame, &window, true, suspects));
		tried += blame->runs > runs;
	}
	return chain_try_free(blame, suspects);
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

struct sr_error *blame_races(struct session *session, const struct run *run, const GArray *rules,
			     GArray **ret, unsigned *runs)
{
	g_autoptr(locksets) locks = locksets_create(run);
	g_autoptr(GArray) conflicts = conflicts_find(run, &(struct conflict_opts){});
	g_autoptr(GArray) suspects = suspects_new();
	struct blame blame = { session, run, rules, locks, conflicts };
	struct race shown = {};

	// A data race as such is its own failure, and there is nothing to experiment on.
	if (!run->report && run->title && data_race_shows(session->symtab, run, run->title, &shown))
		suspects_add(suspects, run, &shown, NULL);

	struct sr_error *err = suspects->len ? NULL : find_suspects(&blame, suspects);

	term_progress_end();
	*runs += blame.runs;
	if (err)
		return err;
	*ret = suspects_rank(&blame, suspects);
	if (!suspects->len)
		add_last_conflict(&blame, *ret);
	return NULL;
}

char *race_identity(struct symtab *st, const struct run *run, const struct race *race)
{
	// The two sides may know a union by different members, so their order is settled first.
	bool in_order =
		strcmp(function_of(st, run, race->first), function_of(st, run, race->second)) <= 0;
	uint32_t a = in_order ? race->first : race->second,
		 b = in_order ? race->second : race->first;
	g_autofree char *object = describe_shared(st, run, &run->events[a], &run->events[b]);
	// Which bucket or slot it was is an accident.
	g_autoptr(GRegex) index = g_regex_new("\\[\\d+\\]", G_REGEX_RAW, 0, NULL);
	g_autofree char *field =
		g_regex_replace_literal(index, object ?: "?", -1, 0, "[]", 0, NULL);

	return g_strdup_printf("%s: %s / %s", field, function_of(st, run, a),
			       function_of(st, run, b));
}
