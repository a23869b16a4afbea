// SPDX-License-Identifier: GPL-2.0-or-later
// `flip`: run the schedule with one pair of accesses in the other order, and say what changed.
#include "analysis/window.h"
#include "analysis/conflict.h"
#include "analysis/describe.h"
#include "step/commands.h"
#include "analysis/data_race.h"

static bool race_with(const GArray *races, size_t index, struct race *ret)
{
	for (size_t i = 0; races && i < races->len; i++) {
		*ret = g_array_index(races, struct race, i);
		if (ret->first == index || ret->second == index)
			return true;
	}
	return false;
}

static bool nearest_conflict(const struct run *run, size_t index, struct race *ret)
{
	g_autoptr(GArray) conflicts = conflicts_find(run, &(struct conflict_opts){ 0 });
	size_t nearest = SIZE_MAX;

	array_each(struct conflict, it, conflicts) {
		if ((it->first == index || it->second == index) &&
		    it->second - it->first < nearest) {
			nearest = it->second - it->first;
			*ret = (struct race){ .first = it->first, .second = it->second };
		}
	}
	return nearest != SIZE_MAX;
}

// The pair that the current event is part of, or else the race that is most to blame.
static struct sr_error *current_pair(struct stepper *stepper, struct race *ret)
{
	const GArray *races;

	if (race_with(stepper->races, stepper->at, ret) ||
	    nearest_conflict(stepper->run, stepper->at, ret))
		return NULL;
	SR_TRY(sr_error_wrap(stepper_races(stepper, &races), "event %zu conflicts with no other",
			     stepper->at));
	step_print(stepper, "Event %zu conflicts with no other, so this is about race 1.\n",
		   stepper->at);
	*ret = g_array_index(races, struct race, 0);
	return NULL;
}

static void print_outcome(struct stepper *stepper, const struct run *other)
{
	const struct run *run = stepper->run;
	g_autofree char *trouble = run_trouble(other);

	if (trouble)
		step_print(stepper, "The run is inconclusive: %s\n", trouble);
	else if (!other->title && run->title)
		step_print(stepper, "The failure is gone: %s\n", run->title);
	else if (!other->title && stepper->title) // a data race, which no order does away with
		step_print(stepper, "Nothing crashes, as before. The data race %s in this run.\n",
			   data_race_shows(stepper->symtab, other, stepper->title, NULL)
				   ? "shows"
				   : "is not caught");
	else if (!other->title)
		step_print(stepper, "Nothing fails, as before.\n");
	else if (run_same_title(run, other))
		step_print(stepper, "The failure is still there: %s\n", other->title);
	else
		step_print(stepper, "The run now fails with: %s\n", other->title);
}

static const struct sect_call *same_call(const struct run *run, const struct sect_call *call,
					 const struct run *other)
{
	for (size_t i = 0; i < other->n_calls; i++) {
		const struct sect_call *it = &other->calls[i];

		if (it->nr == call->nr && it->occurrence == call->occurrence &&
		    other->threads[it->thread].name == run->threads[call->thread].name)
			return it;
	}
	return NULL;
}

static void print_changed_results(struct stepper *stepper, const struct run *other)
{
	const struct run *run = stepper->run;

	for (size_t i = 0; i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];

		if (call->flags & SECT_CALL_UNTRACED || call->nr >= SECT_CALL_WORK)
			continue;

		const struct sect_call *twin = same_call(run, call, other);
		g_autofree char *before = step_describe_result(call);
		g_autofree char *after = twin ? step_describe_result(twin) : g_strdup("not called");
		g_autofree char *thread = describe_thread(stepper->symtab, run, call->thread);

		if (!streq(before, after))
			step_print(stepper, "  %s: %s: %s, now %s\n", thread, call_name(call->nr),
				   before, after);
	}
}

// Whether the access @index saw or left another value. Pointers to new objects can differ too.
static void print_changed_value(struct stepper *stepper, size_t index, const struct run *other)
{
	const struct sect_event *event = &stepper->blamed->events[index];

	if (index >= stepper->run->n_events)
		return;

	for (size_t i = 0; i < other->n_events; i++) {
		const struct sect_event *twin = &other->events[i];

		if (twin->key != event->key || twin->kind != event->kind)
			continue;
		if (twin->flags & event->flags & SECT_HAS_VALUE && twin->value != event->value)
			step_print(stepper, "  the %s of event %zu: %#llx, now %#llx\n",
				   describe_kind(event), index, event->value, twin->value);
		return;
	}
	step_print(stepper, "  the %s of event %zu no longer happens\n", describe_kind(event),
		   index);
}

struct sr_error *step_flip(struct stepper *stepper, char **args)
{
	static const char *const orders[] = {
		[RACE_ORDER_SAME] = "The order did not change: something else keeps it.",
		[RACE_ORDER_FLIPPED] = "The second now comes first.",
		[RACE_ORDER_UNKNOWN] =
			"The second no longer happens, so the order was not reversed.",
	};
	g_autoptr(run) other = NULL;
	struct race pair = { 0 };

	SR_TRY(current_pair(stepper, &pair));
	step_print_event(stepper, pair.first);
	step_print_event(stepper, pair.second);

	g_autoptr(GArray) rules =
		race_flip_rules(stepper->blamed, stepper->rules, pair.first, pair.second);

	if (!rules) {
		step_print(stepper, "No switch can reverse these two on one CPU.\n");
		return NULL;
	}
	SR_TRY(session_confirm(stepper->session, rules, &other));
	step_print(stepper, "%s\n",
		   orders[race_order(stepper->blamed, pair.first, pair.second, other)]);
	print_outcome(stepper, other);
	print_changed_value(stepper, pair.first, other);
	print_changed_value(stepper, pair.second, other);
	print_changed_results(stepper, other);
	return NULL;
}
