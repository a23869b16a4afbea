// SPDX-License-Identifier: GPL-2.0-or-later
// The commands that list threads, switches, calls and accesses.
#include "analysis/describe.h"
#include "step/landmark.h"
#include "step/commands.h"

struct sr_error *step_threads(struct stepper *stepper, char **args)
{
	const struct run *run = stepper->run;
	unsigned running = step_event(stepper)->thread;

	for (unsigned i = 0; i < run->n_threads; i++) {
		const struct sect_event *at;
		enum thread_state state = landmark_thread(run, i, stepper->at, &at);
		g_autofree char *name = describe_thread(stepper->symtab, run, i);

		step_print(stepper, "%s %-12s %s", i == running ? "=>" : "  ", name,
			   thread_state_name(state));
		if (at) {
			g_autofree char *call = describe_call(stepper->symtab, run, at->call);
			g_autofree char *place = describe_place(stepper->symtab, run, at);

			step_print(stepper, "%s%s, at %s", call ? " in " : "", call ?: "", place);
		}
		step_print(stepper, "\n");
	}
	return NULL;
}

void step_print_switch(struct stepper *stepper, const struct sect_switch *sw)
{
	static const char *const reasons[SECT_SWITCH_REASONS] = {
		[SECT_SWITCH_PREEMPT] = "is parked",
		[SECT_SWITCH_BLOCK] = "blocks",
		[SECT_SWITCH_EXIT] = "ends",
		[SECT_SWITCH_BUDGET] = "yields or runs out of time",
		[SECT_SWITCH_NATIVE] = "is preempted by the kernel",
	};
	const struct run *run = stepper->run;
	g_autofree char *from = describe_thread(stepper->symtab, run, sw->at.thread);
	g_autofree char *to = describe_thread(stepper->symtab, run, sw->to);
	g_autofree char *place = describe_place(stepper->symtab, run, &sw->at);

	step_print(stepper, "%10s", "--  ");
	if (sw->decided)
		step_print(stepper, "switch %u: ", landmark_switch_number(run, sw));
	step_print(stepper, "%s %s", from, reasons[sw->reason]);
	if (sw->reason != SECT_SWITCH_EXIT)
		step_print(stepper, " at %s", place);
	if (sw->to == sw->at.thread)
		step_print(stepper, "; time passes, until event %u\n", sw->index);
	else if (sw->to == SECT_NO_THREAD)
		step_print(stepper, "; the run ends\n");
	else
		step_print(stepper, "; %s runs from event %u\n", to, sw->index);
}

struct sr_error *step_schedule(struct stepper *stepper, char **args)
{
	const struct run *run = stepper->run;
	size_t i = 0;

	for (; i < run->n_switches && run->switches[i].index <= stepper->at; i++)
		step_print_switch(stepper, &run->switches[i]);
	step_print_event(stepper, stepper->at);
	for (; i < run->n_switches; i++)
		step_print_switch(stepper, &run->switches[i]);
	return NULL;
}

struct sr_error *step_calls(struct stepper *stepper, char **args)
{
	const struct run *run = stepper->run;

	for (size_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		if (event->kind != SECT_ENTER || event->call == SECT_NO_CALL)
			continue;

		g_autofree char *thread = describe_thread(stepper->symtab, run, event->thread);
		g_autofree char *name = describe_call(stepper->symtab, run, event->call);
		g_autofree char *result = step_describe_result(&run->calls[event->call]);

		step_print(stepper, "%s%6zu  %s: %s = %s\n",
			   event->call == step_event(stepper)->call ? "=>" : "  ", i, thread, name,
			   result);
	}
	return NULL;
}

// The name of the field that @event accesses, without its "struct" or "union"; or NULL.
static const char *field_name(struct stepper *stepper, const struct sect_event *event)
{
	const struct field *field =
		event_is_access(event) ? describe_field(stepper->symtab, event) : NULL;
	const char *space = field ? strchr(field->name, ' ') : NULL;

	return space ? space + 1 : field ? field->name : NULL;
}

// "key" and "key.payload" both match "key.payload.data[0]".
static bool field_matches(const char *name, const char *wanted)
{
	return name && g_str_has_prefix(name, wanted) && strchr(".[", name[strlen(wanted)]);
}

// An allocation counts too: it tells where the life of the next object at an address begins.
static bool concerns(const struct sect_event *event, uint64_t addr, uint64_t size)
{
	struct sect_event access = *event;

	if (access.kind == SECT_ALLOC)
		access.kind = SECT_WRITE;
	return event_touches(&access, addr, size);
}

// Mark what else touches the bytes of event @index, while they belong to the same object.
static void mark_same_bytes(const struct run *run, size_t index, bool *marked)
{
	const struct sect_event *named = &run->events[index];

	for (size_t i = index; i--;) {
		if (!concerns(&run->events[i], named->addr, named->size))
			continue;
		marked[i] = true;
		if (run->events[i].kind == SECT_ALLOC)
			break;
	}
	for (size_t i = index; i < run->n_events; i++) {
		if (!concerns(&run->events[i], named->addr, named->size))
			continue;
		if (run->events[i].kind == SECT_ALLOC)
			break;
		marked[i] = true;
	}
}

// Not every access can be named, so those that can lead to the others. A stack slot, though, is
// something else in each frame.
static void list_field(struct stepper *stepper, const char *wanted)
{
	const struct run *run = stepper->run;
	g_autofree bool *marked = g_new0(bool, run->n_events);
	size_t printed = stepper->out->len;

	for (size_t i = 0; i < run->n_events; i++) {
		if (marked[i] || !field_matches(field_name(stepper, &run->events[i]), wanted))
			continue;
		marked[i] = true;
		if (!(run->events[i].flags & SECT_OWN_STACK))
			mark_same_bytes(run, i, marked);
	}
	for (size_t i = 0; i < run->n_events; i++)
		if (marked[i])
			step_print_event(stepper, i);
	if (stepper->out->len == printed)
		step_print(stepper, "No logged access is known to be to %s.\n", wanted);
}

static void list_bytes(struct stepper *stepper, uint64_t addr, uint64_t size)
{
	size_t printed = stepper->out->len;

	for (size_t i = 0; i < stepper->run->n_events; i++)
		if (concerns(&stepper->run->events[i], addr, size))
			step_print_event(stepper, i);
	if (stepper->out->len == printed)
		step_print(stepper, "No logged access touches %#" PRIx64 ".\n", addr);
}

static bool parse_address(const char *text, uint64_t *addr)
{
	bool prefixed = !g_ascii_strncasecmp(text, "0x", 2);

	// Kernel reports print addresses bare, and no field's name is sixteen hex digits.
	return (prefixed || strlen(text) == 16) &&
	       g_ascii_string_to_unsigned(text + (prefixed ? 2 : 0), 16, 0, UINT64_MAX, addr, NULL);
}

struct sr_error *step_accesses(struct stepper *stepper, char **args)
{
	const struct sect_event *event = step_event(stepper);
	uint64_t addr, size = 1;

	if (!*args && !event_is_access(event))
		return sr_error_new(SR_ERR_INPUT,
				    "this event is no access: name a field or an address");
	if (!*args) {
		list_bytes(stepper, event->addr, event->size);
	} else if (parse_address(*args, &addr)) {
		if (args[1])
			SR_TRY(stepper_parse_number(args[1], "the size", 1, UINT32_MAX, &size));
		list_bytes(stepper, addr, size);
	} else if (args[1] && (streq(*args, "struct") || streq(*args, "union"))) {
		list_field(stepper, args[1]);
	} else if (!args[1] && !g_ascii_isdigit(**args)) {
		list_field(stepper, *args);
	} else {
		return sr_error_new(SR_ERR_INPUT,
				    "'%s' is neither an address (0x...) nor a field (TYPE.MEMBER)",
				    *args);
	}
	return NULL;
}

void step_complete_field(struct stepper *stepper, GHashTable *words)
{
	for (size_t i = 0; i < stepper->run->n_events; i++) {
		const char *name = field_name(stepper, &stepper->run->events[i]);

		if (name && !g_hash_table_contains(words, name))
			g_hash_table_add(words, g_strdup(name));
	}
}

struct sr_error *step_report(struct stepper *stepper, char **args)
{
	const struct run *run = stepper->run;

	if (!stepper->title)
		return sr_error_new(SR_ERR_INPUT, "the run did not fail");

	g_autofree char *report =
		run->report ? describe_report(stepper->symtab, run->report) : NULL;

	step_print(stepper, "%s\n%s", stepper->title, report ?: run->output ?: "");
	return NULL;
}
