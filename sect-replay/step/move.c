// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that change the current event.
#include "analysis/describe.h"
#include "step/landmark.h"
#include "step/commands.h"
#include "analysis/window.h"
#include "blame/blame.h"

/** Whether a motion that began at the current event should stop at event @index. */
typedef bool stop_fn(struct stepper *stepper, size_t index, const char *word);

static bool is_access(struct stepper *stepper, size_t index, const char *word)
{
	return event_is_access(&stepper->run->events[index]) && stepper->run->events[index].size;
}

static bool is_event(struct stepper *stepper, size_t index, const char *word)
{
	return true;
}

static bool follows_switch(struct stepper *stepper, size_t index, const char *word)
{
	for (size_t i = 0; i < stepper->run->n_switches; i++)
		if (stepper->run->switches[i].index == index)
			return true;
	return false;
}

static bool is_call(struct stepper *stepper, size_t index, const char *word)
{
	return stepper->run->events[index].kind == SECT_ENTER;
}

static bool is_own_access(struct stepper *stepper, size_t index, const char *word)
{
	return is_access(stepper, index, word) &&
	       stepper->run->events[index].thread == step_event(stepper)->thread;
}

static bool chain_has(struct symtab *st, uint32_t pc, const char *function)
{
	const struct inline_chain *chain = pc ? symtab_locate_call(st, text_address(pc)) : NULL;

	for (size_t i = 0; chain && i < chain->n_frames; i++)
		if (streq(chain->frames[i].function, function))
			return true;
	return false;
}

static bool is_under(struct stepper *stepper, size_t index, const char *function)
{
	const struct sect_event *event = &stepper->run->events[index];
	const struct sect_stack *stack = event->stack ? &stepper->run->stacks[event->stack] : NULL;

	for (size_t i = 0; stack && i < stack->depth; i++)
		if (chain_has(stepper->symtab, stack->frames[i], function))
			return true;
	return chain_has(stepper->symtab, event->pc, function);
}

static const struct unit {
	const char *name, *noun;
	stop_fn *stops;
} units[] = {
	{ "access", "access", is_access },
	{ "event", "event", is_event },
	{ "switch", "switch", follows_switch },
	{ "call", "call", is_call },
	{ "own", "access by this thread", is_own_access },
};

// The @count-th stop in a direction, or else the last that there is, or else the current event.
static size_t seek(struct stepper *stepper, bool forwards, stop_fn *stops, const char *word,
		   uint64_t count)
{
	size_t found = stepper->at;

	for (size_t i = found; count && (forwards ? ++i < stepper->run->n_events : i-- > 0);) {
		if (stops(stepper, i, word)) {
			found = i;
			count--;
		}
	}
	return found;
}

static void move_to(struct stepper *stepper, size_t index)
{
	stepper->at = index;
	stepper->moved = true;
	stepper->at_failure = false;
}

static void go(struct stepper *stepper, size_t index)
{
	move_to(stepper, index);
	for (size_t i = 0; i < stepper->run->n_switches; i++)
		if (stepper->run->switches[i].index == index)
			step_print_switch(stepper, &stepper->run->switches[i]);
	step_print_position(stepper);
}

static struct sr_error *walk(struct stepper *stepper, char **args, bool forwards)
{
	const struct unit *unit = units;
	uint64_t count = 1;

	if (*args && g_ascii_isalpha(**args)) {
		while (unit < units + G_N_ELEMENTS(units) && !g_str_has_prefix(unit->name, *args))
			unit++;
		if (unit == units + G_N_ELEMENTS(units))
			return sr_error_new(
				SR_ERR_INPUT,
				"'%s' is not a unit: use access, event, switch, call or own",
				*args);
		args++;
	}
	if (*args)
		SR_TRY(stepper_parse_number(*args++, "the count", 1, UINT32_MAX, &count));
	if (*args)
		return sr_error_new(SR_ERR_INPUT, "the unit goes before the count");

	size_t index = seek(stepper, forwards, unit->stops, NULL, count);

	if (index == stepper->at)
		step_print(stepper, "There is no %s %s.\n", forwards ? "later" : "earlier",
			   unit->noun);
	else
		go(stepper, index);
	return NULL;
}

struct sr_error *step_next(struct stepper *stepper, char **args)
{
	return walk(stepper, args, true);
}

struct sr_error *step_back(struct stepper *stepper, char **args)
{
	return walk(stepper, args, false);
}

static struct sr_error *find(struct stepper *stepper, const char *function, bool forwards)
{
	size_t index = seek(stepper, forwards, is_under, function, 1);

	if (index == stepper->at)
		step_print(stepper, "No %s event is in %s.\n", forwards ? "later" : "earlier",
			   function);
	else
		go(stepper, index);
	return NULL;
}

struct sr_error *step_find(struct stepper *stepper, char **args)
{
	return find(stepper, *args, true);
}

struct sr_error *step_rfind(struct stepper *stepper, char **args)
{
	return find(stepper, *args, false);
}

struct sr_error *step_goto(struct stepper *stepper, char **args)
{
	uint64_t index;

	SR_TRY(stepper_parse_number(*args, "the event", 0, stepper->run->n_events - 1, &index));
	go(stepper, index);
	return NULL;
}

struct sr_error *step_switch(struct stepper *stepper, char **args)
{
	const struct run *run = stepper->run;
	g_autoptr(GPtrArray) decided = g_ptr_array_new();
	uint64_t number;

	for (size_t i = 0; i < run->n_switches; i++)
		if (run->switches[i].decided)
			g_ptr_array_add(decided, &run->switches[i]);
	if (!decided->len)
		return sr_error_new(
			SR_ERR_INPUT,
			"the schedule has no switch: the run follows the default order");
	SR_TRY(stepper_parse_number(*args, "the switch", 1, decided->len, &number));
	go(stepper, landmark_after_switch(run, decided->pdata[number - 1]));
	return NULL;
}

struct sr_error *step_start(struct stepper *stepper, char **args)
{
	go(stepper, landmark_start(stepper->run));
	return NULL;
}

struct sr_error *step_crash(struct stepper *stepper, char **args)
{
	if (!stepper->title)
		return sr_error_new(SR_ERR_INPUT, "the run did not fail");
	step_print(stepper, "%s\n", stepper->title);
	if (stepper->run->report && stepper->failed_at == stepper->run->n_events)
		step_print(stepper, "It comes in code that is not logged, after the last event:\n");
	go(stepper, stepper->run->title ? landmark_crash(stepper->run) : stepper->failed_at);
	stepper->at_failure = true;
	return NULL;
}

struct sr_error *step_race(struct stepper *stepper, char **args)
{
	bool second = streq(*args, "second");
	const GArray *races;
	uint64_t number = 1;

	if (second || streq(*args, "first"))
		args++;
	if (*args && (args[1] || !g_ascii_isdigit(**args)))
		return sr_error_new(SR_ERR_INPUT, "usage: race [first|second] [N]");
	SR_TRY(stepper_races(stepper, &races));
	if (*args)
		SR_TRY(stepper_parse_number(*args, "the race", 1, races->len, &number));

	const struct race *race = &g_array_index(races, struct race, number - 1);
	g_autofree char *object = describe_object(stepper->symtab, stepper->blamed,
						  &stepper->blamed->events[race->first]);

	if (second && race->second >= stepper->run->n_events)
		return sr_error_new(
			SR_ERR_INPUT,
			"the second access never happens: its thread is still parked at the failure");

	step_print(stepper, "Race %" PRIu64 " of %u%s%s, %s:\n", number, races->len,
		   object ? ", on " : "", object ?: "",
		   race->confirmed ? "confirmed" : "not confirmed");
	move_to(stepper, second ? race->second : race->first);
	if (second)
		step_print_event(stepper, race->first);
	step_print_position(stepper);
	if (!second)
		step_print_event(stepper, race->second);
	return NULL;
}

void step_complete_unit(struct stepper *stepper, GHashTable *words)
{
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
		g_hash_table_add(words, g_strdup(units[i].name));
}

void step_complete_side(struct stepper *stepper, GHashTable *words)
{
	g_hash_table_add(words, g_strdup("first"));
	g_hash_table_add(words, g_strdup("second"));
}

static void add_functions(struct symtab *st, uint32_t pc, GHashTable *words)
{
	const struct inline_chain *chain = pc ? symtab_locate_call(st, text_address(pc)) : NULL;

	for (size_t i = 0; chain && i < chain->n_frames; i++)
		if (!g_hash_table_contains(words, chain->frames[i].function))
			g_hash_table_add(words, g_strdup(chain->frames[i].function));
}

void step_complete_function(struct stepper *stepper, GHashTable *words)
{
	const struct run *run = stepper->run;

	for (size_t i = 0; i < run->n_events; i++)
		add_functions(stepper->symtab, run->events[i].pc, words);
	for (size_t i = 0; i < run->n_stacks; i++)
		for (size_t j = 0; j < run->stacks[i].depth; j++)
			add_functions(stepper->symtab, run->stacks[i].frames[j], words);
}
