// SPDX-License-Identifier: GPL-2.0-or-later
// The control run: what a fix has to change, as it is on the kernel that has the bug.
#include "analysis/describe.h"
#include "blame/blame.h"
#include "blame/diagnosis.h"
#include "minimize/minimize.h"
#include "replay/recapture.h"
#include "util/interrupt.h"
#include "verify/lock_order.h"
#include "verify/race_window.h"
#include "verify/verify.h"

#define SHORT_SCHEDULE 4

void verify_control_free(struct verify_control *control)
{
	if (!control)
		return;
	trace_free(control->trace);
	g_clear_pointer(&control->run, run_unref);
	g_clear_pointer(&control->windows, g_array_unref);
	g_clear_pointer(&control->nestings, g_array_unref);
	g_free(control->callback);
	g_free(control);
}

// Whether no single rule can go. That spares a recorded trace the search for a shorter schedule.
static struct sr_error *needs_each_rule(struct session *session, const struct replay *replay,
					unsigned *runs, bool *ret)
{
	*ret = replay->rules->len <= SHORT_SCHEDULE;
	for (unsigned i = 0; *ret && i < replay->rules->len; i++) {
		g_autoptr(GArray) rest = g_array_remove_index(g_array_copy(replay->rules), i);
		g_autoptr(run) tried = NULL;

		SR_TRY(session_confirm(session, rest, &tried));
		++*runs;
		*ret = !tried->title;
	}
	return NULL;
}

static char *outliving_callback(struct symtab *st, const struct run *run, const GArray *races)
{
	g_autoptr(locksets) locks = locksets_create(run);
	g_autoptr(GArray) diagnoses = diagnose(st, run, locks, races);

	array_each(const struct diagnosis, diagnosis, diagnoses)
		if (diagnosis->kind == BUG_CALLBACK_OUTLIVES)
			return describe_callback(st, diagnosis->events[0]);
	return NULL;
}

struct sr_error *verify_control_run(struct session *session, const struct trace *trace,
				    struct verify_control **ret)
{
	g_autoptr(verify_control) control = g_new0(struct verify_control, 1);
	g_autoptr(replay) replay = NULL;
	g_autoptr(GArray) races = NULL;

	if (!trace->outcome.title)
		return sr_error_new(SR_ERR_INPUT, "the trace holds no failure");
	SR_TRY(replay_trace(session, trace, &replay));
	SR_TRY(sr_error_wrap(replay_require_failure(replay), "the control run"));

	g_autoptr(GArray) rules = g_array_copy(replay->rules);

	control->run = run_ref(replay->run);
	control->runs = replay->runs;
	if (trace->outcome.flags & TRACE_DATA_RACE) {
		races = g_array_new(FALSE, FALSE, sizeof(struct race));
	} else {
		bool minimal;

		SR_TRY(needs_each_rule(session, replay, &control->runs, &minimal));
		if (!minimal)
			SR_TRY(minimize_schedule(session, &control->run, &rules, &control->runs));
		SR_TRY(blame_races(session, control->run, rules, &races, &control->runs));
	}
	SR_TRY(interrupt_check());
	SR_TRY(trace_recapture(session, trace, control->run, rules, &control->trace));
	if (races->len) {
		const struct race *race = &g_array_index(races, struct race, 0);

		trace_set_race(control->trace, session, control->run, race->first, race->second,
			       race->confirmed);
	}
	control->nestings = nestings_find(session->symtab, control->run, control->trace);
	control->callback = outliving_callback(session->symtab, control->run, races);
	control->windows = g_array_new(FALSE, FALSE, sizeof(struct race_window));
	// A data race is one whichever way the threads were switched.
	if (!(trace->outcome.flags & TRACE_DATA_RACE))
		SR_TRY(race_windows_find(session, control->run, races, control->trace,
					 control->windows, &control->runs));
	*ret = g_steal_pointer(&control);
	return NULL;
}
