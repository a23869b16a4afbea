// SPDX-License-Identifier: GPL-2.0-or-later
// The commands in commands.c's table, and what they share.
#pragma once

#include "step/stepper.h"

typedef struct sr_error *step_fn(struct stepper *stepper, char **args);

// move.c
step_fn step_next, step_back, step_goto, step_switch, step_start, step_race, step_crash, step_find,
	step_rfind;
void step_complete_unit(struct stepper *stepper, GHashTable *words);
void step_complete_side(struct stepper *stepper, GHashTable *words);
void step_complete_function(struct stepper *stepper, GHashTable *words);

// show.c
step_fn step_where, step_stack, step_source, step_disassemble, step_locks;
/** One line on event @index, marked if it is the current one. */
void step_print_event(struct stepper *stepper, size_t index);
/** The current event, and its source line. */
void step_print_position(struct stepper *stepper);
/** "0", "-22 (EINVAL)" or "no return". */
char *step_describe_result(const struct sect_call *call);

// list.c
step_fn step_threads, step_schedule, step_calls, step_accesses, step_report;
void step_complete_field(struct stepper *stepper, GHashTable *words);
void step_print_switch(struct stepper *stepper, const struct sect_switch *sw);

// flip.c
step_fn step_flip;

#define step_print(stepper, ...) g_string_append_printf((stepper)->out, __VA_ARGS__)

static inline const struct sect_event *step_event(const struct stepper *stepper)
{
	return &stepper->run->events[stepper->at];
}
