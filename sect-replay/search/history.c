// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/history.h"

#include "abi/point.h"
#include "analysis/commute.h"

// Where the run stood just before an event, or at a switch.
struct place {
	uint64_t state;
	uint64_t state_before_switch, state_after_switch; // the last one
	uint32_t n_switches; // that precede it
	uint32_t n_rules;
	uint32_t free_point; // the last since the thread got the CPU, or NO_POINT
	uint8_t preemptions;
	bool two_cpus; // a rule has frozen a CPU
};

struct history {
	const struct run *run;
	const struct order *order;
	GArray *rules;
	struct place *events, *switches;
	GArray *visited; // uint64_t: the identities of the choices since the last preemption
};

static uint64_t choice_identity(uint64_t state, uint64_t to, uint32_t hold_ms)
{
	return sect_mix(sect_mix(state, to), hold_ms);
}

// The program's own calls matter, and whatever else has a conflict that could be reversed. The rest
// comes and goes with the guest's past.
static bool *calls_that_matter(const struct run *run, const GArray *backtracks)
{
	bool *matter = g_new0(bool, run->n_calls + 1);

	for (size_t i = 0; i < run->n_calls; i++)
		matter[i] = run->threads[run->calls[i].thread].kind == SECT_THREAD_TASK &&
			    !(run->calls[i].flags & (SECT_CALL_UNTRACED | SECT_CALL_THREAD_SETUP));
	array_each(struct backtrack, backtrack, backtracks) {
		if (backtrack->reach == REACH_ORDERED)
			continue;
		matter[MIN(run->events[backtrack->conflict.first].call, run->n_calls)] = true;
		matter[MIN(run->events[backtrack->conflict.second].call, run->n_calls)] = true;
	}
	matter[run->n_calls] = false;
	return matter;
}

static void add_visited(struct history *h, uint64_t state, unsigned thread)
{
	uint64_t identity = choice_identity(state, h->run->threads[thread].name, 0);

	g_array_append_val(h->visited, identity);
}

static bool is_task(const struct run *run, unsigned thread)
{
	return thread != SECT_NO_THREAD && run->threads[thread].kind == SECT_THREAD_TASK;
}

// Choosing among the program's threads is free where the last one stops by itself, or has not
// begun. To let time pass there, or to move the kernel's own work, counts as a preemption.
// Otherwise every such choice would multiply all the others.
static bool is_delay(const struct run *run, unsigned passed_over, unsigned to, uint32_t hold_ms)
{
	return hold_ms || (passed_over != SECT_NO_THREAD && !is_task(run, passed_over)) ||
	       (to != SECT_NO_THREAD && !is_task(run, to));
}

// Returns whether the switch is a preemption.
static bool pass_switch(struct history *h, struct place *at)
{
	const struct sect_switch *sw = &h->run->switches[at->n_switches];
	bool preempts = run_is_preemption(h->run, sw);

	at->state_before_switch = at->state;
	if (preempts) {
		at->state = sect_mix(at->state, sw->at.key);
		at->preemptions += at->preemptions < UINT8_MAX;
		at->two_cpus |= !!(sw->at.flags & SECT_ATOMIC);
	}
	h->switches[at->n_switches++] = *at;

	bool delays =
		!preempts && sw->decided &&
		is_delay(h->run, sw->reason == SECT_SWITCH_PREEMPT ? sw->at.thread : SECT_NO_THREAD,
			 sw->wanted, sw->hold_ms);

	at->preemptions += delays && at->preemptions < UINT8_MAX;
	if (preempts || delays)
		g_array_set_size(h->visited, 0);
	if (sw->hold_ms)
		at->state = sect_mix(at->state, sw->hold_ms);
	at->state_after_switch = at->state;
	at->n_rules += sw->decided;
	at->free_point = NO_POINT;
	return preempts;
}

static bool is_free_point(const struct run *run, const struct sect_event *event)
{
	const struct sect_switch park = { .at = *event, .reason = SECT_SWITCH_PREEMPT };

	return event->kind == SECT_ENTER && event_is_switchable(event) &&
	       !(event->flags & SECT_ATOMIC) && !run_is_preemption(run, &park);
}

const struct sect_switch *history_parking(const struct history *h, unsigned thread, uint32_t event)
{
	for (uint32_t i = h->events[event].n_switches; i--;) {
		const struct sect_switch *sw = &h->run->switches[i];

		if (sw->at.thread == thread)
			return sw->reason == SECT_SWITCH_PREEMPT ? sw : NULL;
	}
	return NULL;
}

static bool was_parked_at(const struct history *h, uint32_t event)
{
	const struct sect_switch *sw = history_parking(h, h->run->events[event].thread, event);

	return sw && sw->at.key == h->run->events[event].key;
}

struct history *history_create(const struct run *run, const struct order *order,
			       const GArray *backtracks, uint64_t seed)
{
	struct history *h = g_new(struct history, 1);
	g_autofree bool *matter = calls_that_matter(run, backtracks);
	struct place at = { .state = seed, .free_point = NO_POINT };
	unsigned last = SECT_NO_THREAD;

	*h = (struct history){ run,
			       order,
			       run_schedule(run),
			       g_new(struct place, run->n_events),
			       g_new(struct place, run->n_switches),
			       g_array_new(FALSE, FALSE, sizeof(uint64_t)) };
	for (uint32_t i = 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];

		while (at.n_switches < run->n_switches && run->switches[at.n_switches].index <= i)
			if (pass_switch(h, &at))
				last = SECT_NO_THREAD;
		h->events[i] = at;
		if (is_free_point(run, event) && !was_parked_at(h, i))
			h->events[i].free_point = at.free_point = i;
		if (event->kind > SECT_LEAVE || !matter[MIN(event->call, run->n_calls)])
			continue;
		if (event->thread != last || at.free_point == i)
			add_visited(h, at.state, event->thread);
		if (event->thread != last || event->kind == SECT_ENTER)
			at.state = sect_mix(at.state, event->key + 1);
		last = event->thread;
	}
	return h;
}

void history_destroy(struct history *h)
{
	if (!h)
		return;
	g_array_unref(h->rules);
	g_array_unref(h->visited);
	g_free(h->events);
	g_free(h->switches);
	g_free(h);
}

void history_note_visited(const struct history *h, struct queue *queue)
{
	array_each(uint64_t, identity, h->visited)
		queue_note_visited(queue, *identity);
}

void history_note_equivalents(const struct history *h, const GArray *backtracks,
			      struct queue *queue)
{
	size_t last = h->run->n_switches;

	while (last && !h->run->switches[last - 1].decided)
		last--;
	if (!last-- || !run_is_preemption(h->run, &h->run->switches[last]))
		return;

	const struct sect_switch *sw = &h->run->switches[last];
	const struct sect_rule *rule =
		&g_array_index(h->rules, struct sect_rule, h->rules->len - 1);
	g_autoptr(GArray) points = commuting_points(h->run, backtracks, sw);

	array_each(uint32_t, point, points)
		queue_note_equivalent(
			queue, choice_identity(sect_mix(h->switches[last].state_before_switch,
							h->run->events[*point].key),
					       rule->to, rule->hold_ms));
}

bool history_is_steered(const struct history *h, const struct conflict *conflict)
{
	return h->events[conflict->second].n_rules > h->events[conflict->first].n_rules + 1;
}

bool history_is_default_order(const struct history *h)
{
	return !h->rules->len;
}

unsigned history_preemptions(const struct history *h, uint32_t event)
{
	return h->events[event].preemptions;
}

bool history_is_free(const struct history *h, uint32_t event)
{
	return h->events[event].free_point == event;
}

static struct candidate branch(const struct history *h, const struct place *at,
			       struct sect_rule rule)
{
	return (struct candidate){ .identity = choice_identity(at->state, rule.to, rule.hold_ms),
				   .prefix = h->rules,
				   .n_prefix = at->n_rules,
				   .rule = rule,
				   .preemptions = at->preemptions,
				   .two_cpus = at->two_cpus };
}

// The thread to run for @partner's sake, while @parked stands still; or SECT_NO_THREAD.
static unsigned thread_to_run(const struct history *h, unsigned partner, uint32_t position,
			      unsigned parked)
{
	unsigned first = order_enabler(h->order, partner, position);

	return first == parked ? SECT_NO_THREAD : first;
}

static uint64_t name_of(const struct history *h, unsigned thread)
{
	return thread == SECT_NO_THREAD ? 0 : h->run->threads[thread].name;
}

// Whether all that the switch before @at has led to is this choice, so that running @to undoes it.
static bool hands_back(const struct history *h, const struct place *at, unsigned to)
{
	const struct sect_switch *last =
		at->n_switches ? &h->run->switches[at->n_switches - 1] : NULL;

	return last && last->at.thread == to && run_is_preemption(h->run, last) &&
	       at->state == at->state_after_switch;
}

bool history_park(const struct history *h, uint32_t event, unsigned partner, uint32_t hold_ms,
		  struct candidate *ret)
{
	const struct sect_event *point = &h->run->events[event];
	unsigned to = thread_to_run(h, partner, event, point->thread);
	struct place at = h->events[event];
	bool is_free = history_is_free(h, event);

	if (was_parked_at(h, event) || (is_free && !hold_ms && hands_back(h, &at, to)))
		return false;
	if (!is_free) {
		at.state = sect_mix(at.state, point->key);
		at.two_cpus |= !!(point->flags & SECT_ATOMIC);
	}
	if (!is_free || is_delay(h->run, point->thread, to, hold_ms))
		at.preemptions += at.preemptions < UINT8_MAX;
	*ret = branch(h, &at, (struct sect_rule){ point->key, name_of(h, to), hold_ms });
	return true;
}

bool history_reorder(const struct history *h, uint32_t event, unsigned partner, uint32_t hold_ms,
		     struct candidate *ret)
{
	const struct place *place = &h->events[event];

	if (place->free_point != NO_POINT)
		return history_park(h, place->free_point, partner, hold_ms, ret) &&
		       (ret->rule.to || hold_ms);
	if (!place->n_switches)
		return false;

	const struct sect_switch *sw = &h->run->switches[place->n_switches - 1];
	unsigned to = thread_to_run(h, partner, sw->index, sw->at.thread);
	struct place at = h->switches[place->n_switches - 1];

	if (sw->reason > SECT_SWITCH_EXIT || to == SECT_NO_THREAD || to == sw->to)
		return false;
	if (!run_is_preemption(h->run, sw) && is_delay(h->run, SECT_NO_THREAD, to, sw->hold_ms))
		at.preemptions += at.preemptions < UINT8_MAX;
	*ret = branch(h, &at, (struct sect_rule){ sw->at.key, name_of(h, to), sw->hold_ms });
	return true;
}
