// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/window.h"

// Added to the time that a timer took to fire in the run, in case it comes a tick later.
#define HOLD_MARGIN_MS 4

uint32_t event_find_again(const struct run *run, uint32_t index, const struct run *other)
{
	const struct sect_event *event = &run->events[index];
	const struct sect_thread *thread = &run->threads[event->thread];

	for (size_t i = 0; i < other->n_events; i++) {
		if (other->events[i].key == event->key && other->events[i].kind == event->kind)
			return i;
	}
	// A key counts the softirq's or the work item's earlier executions, which can differ.
	for (size_t i = 0; thread->kind != SECT_THREAD_TASK && i < other->n_events; i++) {
		const struct sect_event *twin = &other->events[i];

		if (twin->pc == event->pc && twin->addr == event->addr &&
		    twin->kind == event->kind && other->threads[twin->thread].kind == thread->kind)
			return i;
	}
	return NO_EVENT;
}

static const struct sect_rule *rule_of(const GArray *rules, const struct sect_switch *sw)
{
	if (!rules || sw->reason != SECT_SWITCH_PREEMPT)
		return NULL;
	array_each(struct sect_rule, rule, rules) {
		if (rule->key == sw->at.key)
			return rule;
	}
	return NULL;
}

static bool is_taken_meanwhile(const struct window *window, uint64_t lock)
{
	for (uint32_t i = window->sw->index; i < window->resumed; i++) {
		if (window->run->events[i].kind == SECT_ACQUIRED &&
		    window->run->events[i].addr == lock)
			return true;
	}
	return false;
}

static void find_hold_up(struct window *window)
{
	const struct run *run = window->run;
	const struct sect_switch *next = window->sw + 1, *end = run->switches + run->n_switches;

	while (next < end && next->at.thread != window->sw->at.thread)
		next++;
	if (next == end || next[-1].reason != SECT_SWITCH_BLOCK || next->at.kind != SECT_BLOCK ||
	    !next->at.addr || next->at.call != window->sw->at.call ||
	    !is_taken_meanwhile(window, next->at.addr))
		return;

	uint32_t granted = thread_next_event(run, next->at.thread, next->index);

	while (granted < window->end && run->events[granted].kind == SECT_BLOCK)
		granted = thread_next_event(run, next->at.thread, granted + 1);
	if (granted < window->end) {
		window->blocked = next->index;
		window->granted = granted;
	}
}

struct window window_of(const struct run *run, const struct locksets *locks, const GArray *rules,
			const struct sect_switch *sw)
{
	struct window window = {
		.run = run,
		.locks = locks,
		.sw = sw,
		.rule = rule_of(rules, sw),
		.resumed = thread_next_event(run, sw->at.thread, sw->index),
		.end = MIN(run->failed_at, run->n_events),
	};

	// A thread that is parked until the failure is judged by what it would have done next.
	if (window.rule && sw->index <= window.end && window.resumed >= window.end)
		window.end = run->n_events;
	for (size_t i = 0; i < run->n_switches; i++) {
		const struct sect_switch *other = &run->switches[i];

		if (other == sw || other->at.thread != sw->at.thread ||
		    other->reason != SECT_SWITCH_PREEMPT)
			continue;
		if (other->index <= sw->index)
			window.begin = thread_next_event(run, sw->at.thread, other->index) + 1;
		else
			window.end = MIN(window.end, other->index);
	}
	if (window.rule)
		find_hold_up(&window);
	return window;
}

// Whether parking the thread at @at would stop the other one before its access @partner.
static bool holds_up(const struct window *window, uint32_t at, uint32_t partner)
{
	const struct sect_event *events = window->run->events;
	const struct held_lock *held = locksets_at(window->locks, at);

	for (uint32_t i = window->sw->index; held && i < partner; i++) {
		const struct held_lock wanted = { &events[i] };

		if (events[i].kind == SECT_ACQUIRED && events[i].thread == events[partner].thread &&
		    locks_in_common(held, &wanted))
			return true;
	}
	return false;
}

// The nearest place to park the thread, on one side of its access in @race.
static uint32_t find_place(const struct window *window, const struct race *race, bool flips)
{
	const struct sect_event *events = window->run->events;
	unsigned thread = window->sw->at.thread;
	bool own_is_first = events[race->first].thread == thread, before = own_is_first == flips;
	uint32_t own = own_is_first ? race->first : race->second;
	uint32_t partner = own_is_first ? race->second : race->first;

	for (uint32_t at = own + !before; at >= window->begin && at < window->end;
	     at += before ? -1 : 1) {
		if (events[at].thread == thread && event_is_switchable(&events[at]) &&
		    !holds_up(window, at, partner))
			return at;
	}
	return NO_EVENT;
}

uint32_t window_cut(const struct window *window, const struct race *race)
{
	return find_place(window, race, true);
}

uint32_t window_beside(const struct window *window, const struct race *race)
{
	return find_place(window, race, false);
}

static uint64_t time_of(const struct run *run, const struct sect_event *event)
{
	return event->call < run->n_calls ? run->calls[event->call].time_ns : 0;
}

// What is not a task runs when its time has come, and not when it is asked to.
static struct sect_rule new_rule(const struct run *run, const struct sect_event *at,
				 const struct sect_event *partner)
{
	const struct sect_thread *thread = &run->threads[partner->thread];
	uint64_t from = time_of(run, at), to = time_of(run, partner);

	if (thread->kind == SECT_THREAD_TASK)
		return (struct sect_rule){ at->key, thread->name };
	return (struct sect_rule){ at->key, 0, (MAX(from, to) - from) / 1000000 + HOLD_MARGIN_MS };
}

GArray *window_rules(const struct window *window, const GArray *rules, const struct race *race,
		     const struct sect_event *at)
{
	GArray *moved = rules_new();

	for (unsigned i = 0; rules && i < rules->len; i++) {
		const struct sect_rule *rule = &g_array_index(rules, struct sect_rule, i);

		if (rule != window->rule && (!at || rule->key != at->key))
			g_array_append_val(moved, *rule);
	}
	if (at) {
		struct sect_rule rule = window->rule ? *window->rule
						     : new_rule(window->run, at,
								&window->run->events[race->second]);

		rule.key = at->key;
		g_array_append_val(moved, rule);
	}
	return moved;
}

GArray *window_rules_held(const struct window *window, const GArray *rules)
{
	const struct run *run = window->run;
	GArray *held = window_rules(window, rules, NULL, NULL);
	struct sect_rule rule = *window->rule;
	uint64_t until = window->sw->time_ns;

	for (size_t i = 0; i < run->n_switches && run->switches[i].index <= window->granted; i++)
		until = MAX(until, run->switches[i].time_ns);
	rule.hold_ms += (until - window->sw->time_ns) / 1000000 + HOLD_MARGIN_MS;
	rule.hold_ms = MIN(rule.hold_ms, RUN_MAX_HOLD_MS);
	return g_array_append_val(held, rule);
}

// The preemption during which @race's first access happened, or else one that came between the
// two, or else a switch that the first thread made by itself.
static bool find_window(const struct run *run, const struct locksets *locks, const GArray *rules,
			const struct race *race, struct window *ret)
{
	unsigned best = 0;

	for (size_t i = 0; i < run->n_switches; i++) {
		const struct sect_switch *sw = &run->switches[i];
		bool parks_first = sw->at.thread == run->events[race->first].thread &&
				   sw->index > race->first && sw->index <= race->second;
		bool parks_second = sw->at.thread == run->events[race->second].thread &&
				    sw->index <= race->first;

		if (!parks_first && !parks_second)
			continue;

		struct window window = window_of(run, locks, rules, sw);
		unsigned rank = parks_first ? 1 + !!window.rule : 0;

		if (parks_second && window.rule && window.resumed > race->first &&
		    race->second < window.end)
			rank = 3;
		if (rank > best) {
			best = rank;
			*ret = window;
		}
	}
	return best;
}

GArray *race_flip_rules(const struct run *run, const GArray *rules, uint32_t first, uint32_t second)
{
	g_autoptr(locksets) locks = locksets_create(run);
	const struct race race = { first, second };
	// An interrupt comes with no switch.
	const struct sect_switch interrupt = { run->events[first], .index = second,
					       .reason = SECT_SWITCH_NATIVE };
	struct window window = window_of(run, locks, rules, &interrupt);

	find_window(run, locks, rules, &race, &window);

	uint32_t at = window_cut(&window, &race);

	if (at == NO_EVENT && window.sw->at.thread == run->events[first].thread)
		return NULL;
	return window_rules(&window, rules, &race, at == NO_EVENT ? NULL : &run->events[at]);
}

enum race_order race_order(const struct run *run, uint32_t first, uint32_t second,
			   const struct run *other)
{
	uint32_t first_at = event_find_again(run, first, other);
	uint32_t second_at = event_find_again(run, second, other);

	// The same code at the same place may now be working on another object.
	if (second_at == NO_EVENT ||
	    (first_at != NO_EVENT && events_conflict(&run->events[first], &run->events[second]) &&
	     !events_conflict(&other->events[first_at], &other->events[second_at])))
		return RACE_ORDER_UNKNOWN;
	return second_at < first_at ? RACE_ORDER_FLIPPED : RACE_ORDER_SAME;
}
