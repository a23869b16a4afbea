// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame/span.h"

#include "blame/edge.h"
#include "util/term.h"

// Each costs some ten runs.
#define MAX_SPANS 3

static void span_clear(void *data)
{
	g_array_unref(((struct span *)data)->meanwhile);
}

static struct sr_error *find_bound(struct blame *blame, const struct window *window, bool earlier,
				   const struct sect_event **ret)
{
	g_autoptr(GArray) steps = steps_of_call(window, earlier);
	size_t fresh;

	SR_TRY(steps_first_passing(blame, window, steps, &fresh));
	if (fresh == steps->len)
		return NULL;

	// A thread is parked before its point, so a later switch has passed the point before that.
	const struct step *step = &g_array_index(steps, struct step, fresh);

	*ret = &blame->run->events[earlier ? step->cut : fresh ? step[-1].cut : window->resumed];
	return NULL;
}

static void add_call(GArray *meanwhile, unsigned thread, uint32_t call)
{
	struct sect_event stand_in = { .call = call, .thread = thread, .kind = SECT_ENTER };

	array_each(struct sect_event, known, meanwhile) {
		if (known->thread == thread && (known->call == call || call == SECT_NO_CALL))
			return;
	}
	g_array_append_val(meanwhile, stand_in);
}

// The turn that @from begins and @to (or NULL) ends. A call without points has only its time.
static void add_turn(const struct run *run, const struct sect_switch *from,
		     const struct sect_switch *to, GArray *meanwhile)
{
	size_t end = MIN(to ? to->index : run->n_events, run->failed_at);

	for (uint32_t i = 0; i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];

		if (call->thread == from->to && call->flags & SECT_CALL_UNTRACED &&
		    call->time_ns >= from->time_ns && (!to || call->time_ns <= to->time_ns))
			add_call(meanwhile, call->thread, i);
	}
	for (size_t i = from->index; i < end; i++) {
		if (run->events[i].call != SECT_NO_CALL && run->events[i].thread != from->at.thread)
			add_call(meanwhile, run->events[i].thread, run->events[i].call);
	}
	if (from->to != SECT_NO_THREAD)
		add_call(meanwhile, from->to, SECT_NO_CALL);
}

static GArray *find_meanwhile(const struct run *run, const struct sect_switch *parked)
{
	GArray *meanwhile = g_array_new(false, false, sizeof(struct sect_event));
	const struct sect_switch *end = run->switches + run->n_switches;

	for (const struct sect_switch *sw = parked;
	     sw < end && sw->to != parked->at.thread && sw->index <= run->failed_at; sw++)
		add_turn(run, sw, sw + 1 < end ? sw + 1 : NULL, meanwhile);
	return meanwhile;
}

bool span_call_is_logged(const struct run *run, const struct sect_event *event)
{
	return event->call < run->n_calls && !(run->calls[event->call].flags & SECT_CALL_UNTRACED);
}

struct sr_error *spans_find(struct session *session, const struct run *run, const GArray *rules,
			    GArray **ret, unsigned *runs)
{
	g_autoptr(GArray) spans = g_array_new(false, false, sizeof(struct span));
	struct sr_error *err = NULL;

	g_array_set_clear_func(spans, span_clear);
	for (size_t i = 0; i < run->n_switches && spans->len < MAX_SPANS && !err; i++) {
		struct window window = window_of(run, NULL, rules, &run->switches[i]);

		if (!window.rule || !run_is_preemption(run, window.sw))
			continue;

		struct span span = { window.sw, .meanwhile = find_meanwhile(run, window.sw) };
		// Each side has a budget of its own, which a bisection cannot use up.
		struct blame earlier = { session, run, rules }, later = earlier;

		err = find_bound(&earlier, &window, true, &span.opens)
			      ?: find_bound(&later, &window, false, &span.closes);
		*runs += earlier.runs + later.runs;
		g_array_append_val(spans, span);
	}
	term_progress_end();
	if (!err)
		*ret = g_steal_pointer(&spans);
	return err;
}
