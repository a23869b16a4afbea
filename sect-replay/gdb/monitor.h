// SPDX-License-Identifier: GPL-2.0-or-later
// What the proxy says in words: notes on stops, and the answers to gdb's `sect` commands.
#pragma once

#include "step/stepper.h"
#include "gdb/timeline.h"

/** The name of one of the timeline's threads. */
char *monitor_thread_name(const struct stepper *stepper, unsigned thread);

/** Escaped lines on what gdb cannot tell of @stop by itself. Often empty. */
char *monitor_describe_stop(struct stepper *stepper, struct timeline *tl, const struct stop *stop);

/**
 * Answer gdb's "monitor @line". "sect COMMAND" performs "status" or one of the stepper's commands
 * at the cursor, and gives a JSON object: "text", "error" or null, and "thread", which is the
 * protocol's id of the running thread if the cursor moved. Only a lost replay is an error.
 */
struct sr_error *monitor_execute(struct stepper *stepper, struct timeline *tl, const char *line,
				 char **ret);

/** Put the cursor where @stepper stands. */
struct sr_error *monitor_follow(const struct stepper *stepper, struct timeline *tl);
