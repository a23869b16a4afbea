// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame/unreached.h"

#include "report/report.h"
#include "analysis/describe.h"
#include "analysis/history.h"
#include "analysis/window.h"

// Each costs a run.
#define MAX_THREADS_COMPLETED 2

#define COPY_ARRAY(from, name) g_memdup2((from)->name, (from)->n_##name * sizeof(*(from)->name))

static struct run *run_copy(const struct run *from)
{
	struct run *copy = run_new();

	*copy = *from;
	copy->title = g_strdup(from->title);
	copy->console = g_strdup(from->console);
	copy->output = g_strdup(from->output);
	copy->detail = g_strdup(from->detail);
	copy->events = COPY_ARRAY(from, events);
	copy->stacks = COPY_ARRAY(from, stacks);
	copy->threads = COPY_ARRAY(from, threads);
	copy->calls = COPY_ARRAY(from, calls);
	copy->switches = COPY_ARRAY(from, switches);
	if (from->report)
		report_parse(from->console, strlen(from->console), &copy->report);
	return copy;
}

// Up to the thread's next switch, after which the other threads have had their say.
static void append_rest(struct run *run, const struct sect_event *parked, const struct run *other)
{
	size_t begin = 0, end, limit = MIN(other->failed_at, other->n_events);

	while (begin < limit && other->events[begin].key != parked->key)
		begin++;
	if (begin == limit || other->events[begin].addr != parked->addr)
		return;
	// The sleep that it was in is not the end of it.
	if (parked->kind == SECT_BLOCK)
		begin = thread_next_event(other, other->events[begin].thread, begin + 1);
	// An interrupt may land anywhere in it, and is no switch.
	for (end = begin;
	     end < limit && (events_share_call(&other->events[end], &other->events[begin]) ||
			     thread_is_interrupt(&other->threads[other->events[end].thread]));)
		end++;
	run->events = g_renew(struct sect_event, run->events, run->n_events + end - begin);
	run->stacks = g_renew(struct sect_stack, run->stacks, run->n_stacks + other->n_stacks);
	memcpy(&run->stacks[run->n_stacks], other->stacks,
	       other->n_stacks * sizeof(*other->stacks));
	for (size_t i = begin; i < end; i++) {
		if (!events_share_call(&other->events[i], &other->events[begin]))
			continue;

		struct sect_event *event = &run->events[run->n_events++];

		*event = other->events[i];
		event->thread = parked->thread;
		event->call = parked->call;
		event->stack += run->n_stacks;
		// It would have read something else here.
		if (event->kind == SECT_READ)
			event->flags &= ~SECT_HAS_VALUE;
	}
	run->n_stacks += other->n_stacks;
}

// Where a thread that @window let in was asleep, in the middle of a call, when another one failed.
static const struct sect_event *find_sleeper(const struct window *window)
{
	const struct run *run = window->run;

	if (!run_faulting_access(run) ||
	    run->events[run->failed_at].thread != window->sw->at.thread)
		return NULL;
	for (size_t i = MIN(window->resumed, run->failed_at); i-- > window->sw->index;) {
		const struct sect_event *block = &run->events[i];

		if (block->kind == SECT_BLOCK && block->call != SECT_NO_CALL &&
		    !(run->calls[block->call].flags & SECT_CALL_UNTRACED) &&
		    thread_next_event(run, block->thread, i + 1) >= run->failed_at)
			return history_request(run, block);
	}
	return NULL;
}

struct sr_error *run_add_unreached(struct session *session, struct run *run, const GArray *rules,
				   struct run **ret, unsigned *runs)
{
	g_autoptr(run) whole = NULL;
	unsigned completed = 0;

	for (size_t i = 0; run->title && i < run->n_switches && completed < MAX_THREADS_COMPLETED;
	     i++) {
		struct window window = window_of(run, NULL, rules, &run->switches[i]);

		if (!window.rule || !run_is_preemption(run, window.sw))
			continue;

		const struct sect_event *stopped =
			window.resumed < run->n_events ? find_sleeper(&window) : &window.sw->at;

		if (!stopped)
			continue;

		g_autoptr(GArray) without = window_rules(&window, rules, NULL, NULL);
		g_autoptr(run) other = NULL;

		SR_TRY(session_confirm(session, without, &other));
		whole = whole ?: run_copy(run);
		append_rest(whole, stopped, other);
		completed++;
	}
	*runs += completed;
	*ret = g_steal_pointer(&whole) ?: run_ref(run);
	return NULL;
}
