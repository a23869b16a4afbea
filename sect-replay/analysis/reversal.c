// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/reversal.h"

#include <sys/syscall.h>

#define NS_A_MS 1000000
#define IDLE_NS NS_A_MS // calls take less than this unless the guest has idled
#define RCU_SOFTIRQ 9
#define HOLD_MARGIN_MS 10
#define LONGEST_HOLD_MS 2000

enum state {
	RUNNABLE,
	BLOCKED,
	SLEEPING,
	WAITING_WITH_TIMEOUT
};

// The state of every thread, as of one event; it only moves forwards.
struct sweep {
	const struct run *run;
	enum state *states;
	uint32_t *points; // each thread's last switchable event
	size_t next_event, next_switch;
	unsigned with_timeout, sleeping;
	uint64_t held_ms; // in the whole run
};

static enum state state_in(const struct sect_call *call)
{
	switch (call->nr) {
	case SYS_futex:
		return call->args[3] ? WAITING_WITH_TIMEOUT : BLOCKED;
	case SYS_nanosleep:
	case SYS_clock_nanosleep:
	case SYS_poll:
	case SYS_ppoll:
	case SYS_select:
	case SYS_pselect6:
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
	case SYS_rt_sigtimedwait:
		return SLEEPING;
	default:
		return BLOCKED;
	}
}

static enum state state_after(const struct run *run, const struct sect_switch *sw)
{
	if (sw->reason == SECT_SWITCH_BLOCK && sw->at.call != SECT_NO_CALL)
		return state_in(&run->calls[sw->at.call]);
	return sw->reason == SECT_SWITCH_BLOCK || sw->reason == SECT_SWITCH_EXIT ? BLOCKED
										 : RUNNABLE;
}

bool run_has_timeouts(const struct run *run)
{
	for (size_t i = 0; i < run->n_switches; i++)
		if (state_after(run, &run->switches[i]) == WAITING_WITH_TIMEOUT)
			return true;
	return false;
}

static void set_state(struct sweep *sweep, unsigned thread, enum state state)
{
	sweep->with_timeout +=
		(state == WAITING_WITH_TIMEOUT) - (sweep->states[thread] == WAITING_WITH_TIMEOUT);
	sweep->sleeping += (state == SLEEPING) - (sweep->states[thread] == SLEEPING);
	sweep->states[thread] = state;
}

static void sweep_to(struct sweep *sweep, uint32_t index)
{
	const struct run *run = sweep->run;

	for (; sweep->next_event <= index; sweep->next_event++)
		if (event_is_switchable(&run->events[sweep->next_event]))
			sweep->points[run->events[sweep->next_event].thread] = sweep->next_event;
	for (; sweep->next_switch < run->n_switches &&
	       run->switches[sweep->next_switch].index <= index;
	     sweep->next_switch++) {
		const struct sect_switch *sw = &run->switches[sweep->next_switch];

		set_state(sweep, sw->at.thread, state_after(run, sw));
		if (sw->to != SECT_NO_THREAD)
			set_state(sweep, sw->to, RUNNABLE);
	}
}

// How many switches precede event @index.
static size_t switches_before(const struct run *run, uint32_t index)
{
	size_t low = 0, high = run->n_switches;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (run->switches[middle].index <= index &&
		    run->switches[middle].to != SECT_NO_THREAD)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// The last time that the log gives before event @index.
static uint64_t time_at(const struct run *run, uint32_t index)
{
	uint32_t call = run->events[index].call;
	uint64_t called_ns = call == SECT_NO_CALL ? 0 : run->calls[call].time_ns;
	size_t switches = switches_before(run, index);

	if (!switches || run->threads[run->events[index].thread].kind >= SECT_THREAD_SOFTIRQ)
		return called_ns;
	return MAX(run->switches[switches - 1].time_ns, called_ns);
}

// There are few sizes, so that the noise in times does not make schedules look different.
static uint32_t hold_for(const struct sweep *sweep, const struct conflict *conflict)
{
	const struct run *run = sweep->run;
	uint64_t from_ns = time_at(run, conflict->first), to_ns = time_at(run, conflict->second);

	if (to_ns < from_ns + IDLE_NS)
		return 0;
	// Time that passed only because this run held a thread need not pass again.
	return (to_ns - from_ns) / NS_A_MS + HOLD_MARGIN_MS <= HOLD_PAST_TIMEOUT_MS + sweep->held_ms
		       ? HOLD_PAST_TIMEOUT_MS
		       : LONGEST_HOLD_MS;
}

static bool is_untraced(const struct run *run, uint32_t call)
{
	return call == SECT_NO_CALL || run->calls[call].flags & SECT_CALL_UNTRACED;
}

// The log has no wake-ups. A thread that slept in the very call that conflicts is taken to be
// awake whenever somebody is. So is the next to get the CPU, if it then begins that call: a
// worker that was handed one. A main() that only goes on to join the next thread is not.
static bool seems_runnable(const struct sweep *sweep, const struct sect_event *second,
			   uint32_t point)
{
	const struct run *run = sweep->run;
	const struct sect_thread *thread = &run->threads[second->thread];

	if (!thread->task || thread->born > point)
		return false;
	if (sweep->states[second->thread] == RUNNABLE)
		return true;

	if (!(run->events[point].flags & SECT_CONTENDED) || is_untraced(run, second->call))
		return false;

	const struct sect_switch *next = &run->switches[sweep->next_switch];
	size_t later = run->n_switches - sweep->next_switch;
	uint32_t begin = run->calls[second->call].begin;

	return begin < point ||
	       (later && next->to == second->thread && (later == 1 || begin < next[1].index));
}

static void judge(const struct sweep *sweep, struct reversal *reversal)
{
	const struct run *run = sweep->run;
	const struct sect_event *first = &run->events[reversal->conflict.first];
	const struct sect_event *second = &run->events[reversal->conflict.second];
	const struct sect_thread *partner = &run->threads[second->thread];
	uint32_t point = sweep->points[first->thread];

	if (point == NO_POINT || run->events[point].call != first->call)
		return;

	// An RCU callback waits for the very reader that would be parked.
	if (run->events[point].flags & SECT_IN_RCU && second->call != SECT_NO_CALL &&
	    run->calls[second->call].nr == SECT_CALL_SOFTIRQ &&
	    run->calls[second->call].args[0] == RCU_SOFTIRQ)
		return;

	bool is_other = first->thread != second->thread;
	uint32_t hold_ms = hold_for(sweep, &reversal->conflict);

	reversal->point = point;
	reversal->rule = (struct sect_rule){ .key = run->events[point].key, .hold_ms = hold_ms };
	if (is_other && seems_runnable(sweep, second, point)) {
		reversal->reach = REACH_READY;
		reversal->rule.to = partner->name;
	} else if (partner->kind == SECT_THREAD_WORK) {
		// Without time or another thread, only the parked thread could have queued it.
		if (hold_ms || run->events[point].flags & SECT_CONTENDED)
			reversal->reach = REACH_TIMED;
	} else if (partner->kind != SECT_THREAD_TASK) {
		reversal->reach = REACH_TIMED;
		reversal->rule.hold_ms = MAX(hold_ms, HOLD_PAST_TIMEOUT_MS);
	} else if (sweep->with_timeout) {
		bool at_exit = is_untraced(run, second->call);

		reversal->reach = REACH_TIMED;
		reversal->rule.hold_ms =
			MAX(hold_ms, at_exit ? HOLD_PAST_EXIT_MS : HOLD_PAST_TIMEOUT_MS);
	} else if (is_other && sweep->sleeping) {
		reversal->reach = REACH_TIMED;
		reversal->rule.hold_ms = MAX(hold_ms, HOLD_PAST_TIMEOUT_MS);
	} else if (is_other && (run->events[point].flags & SECT_CONTENDED || hold_ms)) {
		reversal->reach = REACH_UNSURE;
	}
}

static int by_first(const void *a, const void *b)
{
	const struct conflict *x = a, *y = b;

	return (x->first > y->first) - (x->first < y->first);
}

GArray *reversals_find(const struct run *run)
{
	const struct conflict_opts opts = { .across_calls = run_has_timeouts(run), .locks = true };
	g_autoptr(GArray) conflicts = conflicts_find(run, &opts);
	g_autofree enum state *states = g_new0(enum state, run->n_threads);
	g_autofree uint32_t *points = g_new(uint32_t, run->n_threads);
	struct sweep sweep = { run, states, points };
	GArray *reversals =
		g_array_sized_new(FALSE, FALSE, sizeof(struct reversal), conflicts->len);

	for (size_t i = 0; i < run->n_threads; i++)
		points[i] = NO_POINT;
	for (size_t i = 0; i < run->n_switches; i++)
		sweep.held_ms += run->switches[i].hold_ms;
	g_array_sort(conflicts, by_first);
	array_each(struct conflict, conflict, conflicts) {
		struct reversal reversal = { *conflict, REACH_NONE, NO_POINT };

		sweep_to(&sweep, conflict->first);
		judge(&sweep, &reversal);
		g_array_append_val(reversals, reversal);
	}
	return reversals;
}
