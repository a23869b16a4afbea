// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame/pair.h"

#include "analysis/describe.h"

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

bool changes_nothing(const struct run *run, const struct race *race, const struct run *outcome)
{
	bool reads_first = run->events[race->first].kind == SECT_READ;
	uint32_t read = reads_first ? race->first : race->second;
	uint32_t write = reads_first ? race->second : race->first;
	const struct sect_event *again = read_again(run, read, outcome);

	return run->events[write].kind == SECT_WRITE && again &&
	       again->value == run->events[read].value;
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
		!changes_nothing(run, race, step->outcome),
		is_suspected(run, race, suspects),
		shares_access(race, suspects),
		matters,
		is_write_seen(run, race, step->outcome),
		first->kind == SECT_FREE,
		!is_counting(blame, second),
		!shares_lock(blame, race),
		!matters && loses_write(first, second),
		first->kind != second->kind,
	};
	unsigned score = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
		score = score << 1 | signs[i];
	return score;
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
