// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame/pair.h"

#include "analysis/describe.h"
#include "analysis/history.h"
#include "blame/diagnosis.h"

// Event @index of @run as @outcome has it, if it is a read whose value both know; or NULL.
static const struct sect_event *read_again(const struct run *run, uint32_t index,
					   const struct run *outcome)
{
	const struct sect_event *event = &run->events[index];
	uint32_t again =
		event->kind == SECT_READ ? event_find_again(run, index, outcome) : NO_EVENT;

	return again != NO_EVENT && event->flags & outcome->events[again].flags & SECT_HAS_VALUE
		       ? &outcome->events[again]
		       : NULL;
}

bool reads_another_value(const struct run *run, uint32_t index, const struct run *outcome)
{
	const struct sect_event *again = read_again(run, index, outcome);

	return again && again->value != run->events[index].value;
}

bool read_decides(const struct run *run, uint32_t index, const struct run *outcome)
{
	if (!reads_another_value(run, index, outcome))
		return false;

	const struct sect_event *read = &run->events[index];
	const struct sect_event *own = read;
	const struct sect_event *twin = read_again(run, index, outcome);

	for (;;) {
		own = history_next(run, own);
		twin = history_next(outcome, twin);
		if (!own || !twin || own->pc != twin->pc || own->kind != twin->kind)
			return own && own->call == read->call;
		if (own->call != read->call || own->kind == SECT_LEAVE)
			return own->call == read->call && own->value != twin->value;
		if (own->kind == SECT_READ && own->flags & twin->flags & SECT_HAS_VALUE &&
		    own->value != twin->value)
			return false;
	}
}

// Whether @race is a read and a write, and the read is known to get the same value in @outcome.
static bool changes_nothing(const struct run *run, const struct race *race,
			    const struct run *outcome)
{
	bool reads_first = run->events[race->first].kind == SECT_READ;
	uint32_t read = reads_first ? race->first : race->second;
	uint32_t write = reads_first ? race->second : race->first;
	const struct sect_event *again = read_again(run, read, outcome);

	return run->events[write].kind == SECT_WRITE && again &&
	       again->value == run->events[read].value;
}

bool race_is_confirmed(const struct run *run, const struct race *race, const struct run *outcome)
{
	g_autofree char *trouble = run_trouble(outcome);

	return !outcome->title && !trouble &&
	       race_order(run, race->first, race->second, outcome) == RACE_ORDER_FLIPPED &&
	       !changes_nothing(run, race, outcome);
}

static void suspect_clear(void *data)
{
	g_clear_pointer(&((struct suspect *)data)->outcome, run_unref);
}

GArray *suspects_new(void)
{
	GArray *suspects = g_array_new(false, false, sizeof(struct suspect));

	g_array_set_clear_func(suspects, suspect_clear);
	return suspects;
}

struct suspect *suspects_add(GArray *suspects, const struct run *run, const struct race *race,
			     struct run *outcome)
{
	struct suspect suspect = { *race, outcome ? run_ref(outcome) : NULL };

	suspect.race.confirmed = outcome && race_is_confirmed(run, race, outcome);
	g_array_append_val(suspects, suspect);
	return &g_array_index(suspects, struct suspect, suspects->len - 1);
}

unsigned signs_score(const bool *signs, size_t count)
{
	unsigned score = 0;

	for (size_t i = 0; i < count; i++)
		score = score << 1 | signs[i];
	return score;
}

// The second write undoes the first, as in a lost update.
static bool loses_write(const struct sect_event *first, const struct sect_event *second)
{
	return first->kind == SECT_WRITE && second->kind == SECT_WRITE &&
	       first->flags & second->flags & SECT_HAS_VALUE && first->value != second->value;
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
	const struct sect_event *fault = run_faulting_access(run);
	const struct sect_event *source = fault ? history_source(run, fault) : NULL;

	if (is_overwritten(run, race))
		return 0;

	// The most telling first.
	const bool signs[] = {
		flipped,
		!changes_nothing(run, race, step->outcome),
		source && (first == source || second == source) &&
			reads_another_value(run, source - run->events, step->outcome),
		is_suspected(run, race, suspects),
		shares_access(race, suspects),
		matters,
		is_write_seen(run, race, step->outcome),
		first->kind == SECT_FREE,
		read_decides(run, race->first, step->outcome) ||
			read_decides(run, race->second, step->outcome),
		// Threads that share an object nearly always meet at its reference count.
		!event_is_counting(blame->session->symtab, second),
		!shares_lock(blame, race),
		!matters && loses_write(first, second),
		first->kind != second->kind,
	};

	return signs_score(signs, G_N_ELEMENTS(signs));
}

// Of two pairs that score alike, the one whose accesses are nearer shares the fewest others.
struct race best_pair(const struct blame *blame, const struct step *step, const GArray *suspects)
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
