// SPDX-License-Identifier: GPL-2.0-or-later
// The accesses at the edges of each preemption's window (search/edge.h), and their partners, are
// the races. Where no preemption has an edge, the failure needs only an order, and the switches
// that threads made by themselves are moved earlier in the same way.
#include "search/blame.h"

#include "analysis/conflict.h"
#include "analysis/marking.h"
#include "search/data_race.h"
#include "search/edge.h"
#include "util/term.h"

#define MAX_OWN_SWITCHES 10
// How many steps beyond an edge an earlier check is looked for.
#define MAX_EARLIER_CHECKS 2

enum weight {
	WEIGHT_EDGE = 1 << 0,
	WEIGHT_BARE_WRITE = 1 << 1, // made with no lock at all
	WEIGHT_UNMARKED = 1 << 2,
	WEIGHT_UNLOCKED = 1 << 3, // no common lock
	WEIGHT_CONFIRMED = 1 << 4,
};

struct suspect {
	struct race race;
	unsigned weight;
};

static const char *function_of(struct symtab *st, const struct run *run, uint32_t index)
{
	const struct source_frame *frame = describe_frame(st, run, &run->events[index]);

	return frame ? frame->function : "?";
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

// A read does not race with a write that another has replaced by then.
static bool is_overwritten(const struct run *run, const struct race *race)
{
	const struct sect_event *write = &run->events[race->first],
				*read = &run->events[race->second];

	for (const struct sect_event *other = write + 1;
	     write->kind == SECT_WRITE && read->kind == SECT_READ && other < read; other++) {
		// Not by its own thread: a bit operation is checked twice, and looks like two.
		if (other->kind == SECT_WRITE && other->thread != write->thread &&
		    events_conflict(other, read))
			return true;
	}
	return false;
}

// Memory that decides the other edge of the window is likely to decide this one too.
static bool is_suspected(const struct run *run, const struct race *race, const GArray *suspects)
{
	array_each(struct suspect, suspect, suspects) {
		if (run->events[suspect->race.second].addr == run->events[race->first].addr)
			return true;
	}
	return false;
}

static bool shares_access(const struct race *race, const GArray *suspects)
{
	array_each(struct suspect, suspect, suspects) {
		if (suspect->race.first == race->second)
			return true;
	}
	return false;
}

// Of several writes after a read, this is the one whose value it gets once it comes after them.
static bool is_write_seen(const struct run *run, const struct race *race, const struct run *outcome)
{
	const struct sect_event *write = &run->events[race->second];

	return reads_another_value(run, race->first, outcome) && write->flags & SECT_HAS_VALUE &&
	       write->value == outcome->events[event_find_again(run, race->first, outcome)].value;
}

// Threads that share an object nearly always meet at its reference count, whatever the bug.
static bool is_counting(const struct blame *blame, const struct sect_event *event)
{
	const struct inline_chain *chain =
		symtab_locate_call(blame->session->symtab, text_address(event->pc));

	for (size_t i = 0; i < chain->n_frames; i++) {
		if (g_str_has_prefix(chain->frames[i].function, "atomic"))
			return true;
	}
	return false;
}

// How likely this pair, among those of one step, is the one that made the difference.
static unsigned pair_score(const struct blame *blame, const struct step *step,
			   const struct race *race, const GArray *suspects)
{
	const struct run *run = blame->run;
	const struct sect_event *first = &run->events[race->first];
	const struct sect_event *second = &run->events[race->second];
	bool flipped =
		race_order(run, race->first, race->second, step->outcome) == RACE_ORDER_FLIPPED;
	bool matters = first->kind == SECT_FREE ||
		       reads_another_value(run, race->first, step->outcome) ||
		       reads_another_value(run, race->second, step->outcome);

	if (is_overwritten(run, race))
		return 0;

	// The most telling first.
	const bool signs[] = {
		flipped,
		is_suspected(run, race, suspects),
		shares_access(race, suspects),
		matters,
		is_write_seen(run, race, step->outcome),
		first->kind == SECT_FREE,
		!is_counting(blame, second),
		!shares_lock(blame, race),
		first->kind != second->kind,
	};
	unsigned score = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		score = score << 1 | signs[i];
	return score;
}

// Of two pairs that score alike, the one whose accesses are nearer shares the fewest others.
static struct race best_pair(const struct blame *blame, const struct step *step,
			     const GArray *suspects)
{
	struct race best = g_array_index(step->races, struct race, 0);
	unsigned best_score = pair_score(blame, step, &best, suspects);

	array_each(struct race, race, step->races) {
		unsigned score = pair_score(blame, step, race, suspects);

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

static bool is_bare_write(const struct blame *blame, uint32_t index)
{
	return blame->run->events[index].kind == SECT_WRITE && !locksets_at(blame->locks, index);
}

static bool is_confirmed(const struct blame *blame, const struct race *race,
			 const struct run *outcome)
{
	g_autofree char *trouble = run_trouble(outcome);

	return !outcome->title && !trouble &&
	       race_order(blame->run, race->first, race->second, outcome) == RACE_ORDER_FLIPPED;
}

// Each edge is needed for the failure. But a pair that a lock or two marked accesses provide for
// was foreseen by whoever wrote it, as is a use before a free, and the bug is more likely in a pair
// that was not.
static struct suspect weigh(const struct blame *blame, const struct step *step,
			    const GArray *suspects)
{
	struct race race = best_pair(blame, step, suspects);
	bool unmarked = blame->run->events[race.second].kind != SECT_FREE &&
			(is_unmarked(blame, race.first) || is_unmarked(blame, race.second));

	race.confirmed = is_confirmed(blame, &race, step->outcome);
	return (struct suspect){ race, WEIGHT_EDGE | (race.confirmed ? WEIGHT_CONFIRMED : 0) |
					       (shares_lock(blame, &race) ? 0 : WEIGHT_UNLOCKED) |
					       (unmarked ? WEIGHT_UNMARKED : 0) |
					       (is_bare_write(blame, race.first) ||
								is_bare_write(blame, race.second)
							? WEIGHT_BARE_WRITE
							: 0) };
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
					  GArray *steps, struct step *edge, struct suspect *suspect,
					  GArray *suspects)
{
	const struct step *end = &g_array_index(steps, struct step, steps->len);

	for (struct step *step = edge + 1; step < end && step <= edge + MAX_EARLIER_CHECKS;
	     step++) {
		struct suspect check = { { NO_EVENT }, suspect->weight };

		array_each(struct race, race, step->races) {
			if (is_earlier_check(blame, race, &suspect->race))
				check.race = *race;
		}
		if (check.race.first == NO_EVENT)
			break;
		g_clear_pointer(&step->outcome, run_unref);
		SR_TRY(flip_alone(blame, window, step, &check.race));
		check.race.confirmed =
			step->outcome && is_confirmed(blame, &check.race, step->outcome) &&
			reads_another_value(blame->run, check.race.first, step->outcome);
		if (check.race.confirmed) {
			suspect->weight = WEIGHT_CONFIRMED;
			g_array_append_val(suspects, *suspect);
			*suspect = check;
		}
	}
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

	struct suspect suspect = weigh(blame, edge, suspects);

	if (earlier && window->rule && suspect.race.confirmed)
		SR_TRY(add_earlier_check(blame, window, steps, edge, &suspect, suspects));
	g_array_append_val(suspects, suspect);
	return NULL;
}

static bool has_weight(const GArray *suspects, unsigned weight)
{
	array_each(struct suspect, suspect, suspects) {
		if ((suspect->weight & weight) == weight)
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

		if (!window.rule || !run_is_preemption(run, window.sw))
			continue;
		SR_TRY(slide(blame, &window, false, suspects));
		SR_TRY(slide(blame, &window, true, suspects));
	}
	if (has_weight(suspects, WEIGHT_CONFIRMED))
		return NULL;
	// Any failure needs its set-up before its tear-down, so a pair under one lock settles
	// nothing.
	for (size_t i = run->n_switches;
	     i-- && tried < MAX_OWN_SWITCHES &&
	     !has_weight(suspects, WEIGHT_CONFIRMED | WEIGHT_UNLOCKED);) {
		struct window window =
			window_of(run, blame->locks, blame->rules, &run->switches[i]);
		unsigned runs = blame->runs;

		if (!window.rule)
			SR_TRY(slide(blame, &window, true, suspects));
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

// Of two that weigh the same, the one that began first: a cause comes before its effect.
static int compare_suspects(const void *pa, const void *pb)
{
	const struct suspect *a = pa, *b = pb;

	return (int)b->weight - (int)a->weight
		       ?: (a->race.first > b->race.first) - (a->race.first < b->race.first);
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
	g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(struct suspect));
	struct blame blame = { session, run, rules, locks, conflicts };
	struct suspect shown = {};

	// A data race as such is its own failure, and there is nothing to experiment on.
	if (!run->report && run->title &&
	    data_race_shows(session->symtab, run, run->title, &shown.race))
		g_array_append_val(suspects, shown);

	struct sr_error *err = suspects->len ? NULL : find_suspects(&blame, suspects);

	term_progress_end();
	*runs += blame.runs;
	if (err)
		return err;
	*ret = g_array_new(false, false, sizeof(struct race));
	g_array_sort(suspects, compare_suspects);
	array_each(struct suspect, suspect, suspects) {
		if (!is_listed(*ret, &suspect->race))
			g_array_append_val(*ret, suspect->race);
	}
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
