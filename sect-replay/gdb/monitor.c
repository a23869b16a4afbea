// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/monitor.h"

#include "analysis/describe.h"
#include "step/commands.h"
#include "util/interrupt.h"
#include "util/json.h"
#include "util/term.h"

#define PREFIX "sect "

char *monitor_thread_name(const struct stepper *stepper, unsigned thread)
{
	if (thread == stepper->run->n_threads)
		return g_strdup("other tasks");

	g_autofree char *name = describe_thread(stepper->symtab, stepper->run, thread);

	return term_escape(name);
}

static char *take_output(struct stepper *stepper)
{
	char *text = term_escape(stepper->out->str);

	g_string_truncate(stepper->out, 0);
	return text;
}

// An access is logged just before it is made, so the latest event is the one at hand.
static void move_to_cursor(struct stepper *stepper, const struct timeline *tl)
{
	stepper->at = MAX(timeline_status(tl).n_events, 1) - 1;
}

static void print_end(struct stepper *stepper)
{
	step_print(stepper,
		   "The run is over. Its hash is %016" PRIx64 ", as in the canonical run.\n",
		   stepper->run->hash);
}

char *monitor_describe_stop(struct stepper *stepper, struct timeline *tl, const struct stop *stop)
{
	move_to_cursor(stepper, tl);
	if (stop->reason == STOP_FAILURE) {
		step_print(stepper, "\n%s\n", stepper->title);
	} else if (stop->reason == STOP_FREE) {
		step_print(stepper, "\nThe watched memory at %#" PRIx64 " is freed here:\n",
			   stop->trap.address);
		step_print_event(stepper, stepper->at);
	} else if (stop->reason == STOP_BEGINNING && !timeline_status(tl).icount) {
		step_print(stepper, "\nThis is the snapshot, before the program started.\n");
	} else if (stop->reason == STOP_END) {
		if (stepper->title && !timeline_status(tl).has_failure)
			step_print(stepper, "\n%s\n", stepper->title);
		print_end(stepper);
	}
	return take_output(stepper);
}

static void print_status(struct stepper *stepper, const struct timeline *tl)
{
	const struct timeline_status status = timeline_status(tl);
	g_autofree char *thread = monitor_thread_name(stepper, status.thread);

	step_print(stepper, "Failure:  %s%s\n", stepper->title ?: "none",
		   status.at_failure ? " (here)" : "");
	step_print(stepper, "Position: instruction %" PRIu64 " of %" PRIu64 ", in %s\n",
		   status.icount, status.end_icount, thread);
	step_print(stepper, "Events:   %zu of %zu so far, each as in the canonical run\n",
		   status.n_events, stepper->run->n_events);
	if (status.at_end)
		print_end(stepper);
	else if (status.n_events)
		step_print_event(stepper, stepper->at);
}

struct sr_error *monitor_follow(const struct stepper *stepper, struct timeline *tl)
{
	return stepper->at_failure ? timeline_goto_failure(tl)
				   : timeline_goto_event(tl, stepper->at);
}

struct sr_error *monitor_execute(struct stepper *stepper, struct timeline *tl, const char *line,
				 char **ret)
{
	g_autoptr(sr_error) err = NULL;

	if (!g_str_has_prefix(line, PREFIX)) {
		*ret = g_strdup(
			"A replay has no monitor. 'help sect' lists what it has instead.\n");
		return NULL;
	}
	line += strlen(PREFIX);
	move_to_cursor(stepper, tl);
	stepper->moved = false;
	if (streq(line, "status"))
		print_status(stepper, tl);
	else
		err = stepper_execute(stepper, line);
	if (!err && stepper->moved) {
		err = monitor_follow(stepper, tl);
		if (err && err->code != SR_ERR_INTERRUPTED)
			return g_steal_pointer(&err);
	}

	g_autofree char *text = take_output(stepper);
	g_autofree char *problem = err ? term_escape(err->message) : NULL;
	json_t *thread =
		!err && stepper->moved ? json_integer(timeline_status(tl).thread + 1) : json_null();
	g_autoptr(json_t) reply = json_pack("{s:o, s:o, s:o}", "text", json_text(text), "error",
					    json_text(problem), "thread", thread);

	*ret = json_dumps(reply, JSON_ENSURE_ASCII);
	return interrupt_check();
}
