// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame/chain.h"

#include "analysis/conflict.h"
#include "analysis/describe.h"
#include "analysis/history.h"
#include "analysis/marking.h"
#include "analysis/order.h"
#include "analysis/subject.h"
#include "blame/diagnosis.h"

// Each costs a run.
#define MAX_LINKS_TRIED 5
// Enough for the short sleeps of a call that sets an object up or takes it down.
#define WAIT_MS 500

struct walk {
	struct blame *blame;
	struct order *order;
	GPtrArray *chain; // the events that the failure is known to need
	GHashTable *tried; // the calls whose write has been reversed
	uint32_t begin; // the first preemption
};

static void add_event(struct walk *walk, const struct sect_event *event)
{
	if (event)
		g_ptr_array_add(walk->chain, (void *)event);
}

// Whether the call of @event has a part in the chain, after event @after.
static bool takes_part(const struct walk *walk, const struct sect_event *event,
		       const struct sect_event *after)
{
	ptr_array_each(const struct sect_event, part, walk->chain) {
		if (events_share_call(part, event) && part >= after)
			return true;
	}
	return false;
}

static bool is_bookkeeping(const struct blame *blame, const struct sect_event *event)
{
	struct symtab *st = blame->session->symtab;

	return access_is_machinery(st, event) || event_is_in_allocator(st, blame->run, event);
}

static bool is_candidate(const struct walk *walk, const struct conflict *conflict)
{
	const struct run *run = walk->blame->run;
	const struct sect_event *write = &run->events[conflict->first];
	const struct sect_event *read = &run->events[conflict->second];

	if (conflict->first < walk->begin || conflict->second >= run->failed_at ||
	    write->kind != SECT_WRITE || read->kind != SECT_READ || !takes_part(walk, read, read) ||
	    takes_part(walk, write, run->events) ||
	    g_hash_table_contains(walk->tried, GUINT_TO_POINTER(write->pc)) ||
	    history_last_write(run, read) != write ||
	    order_precedes(walk->order, conflict->first, conflict->second))
		return false;

	const struct sect_event *before = history_last_write(run, write);

	return !(before && write->flags & SECT_HAS_VALUE &&
		 event_has_value(before, write->value)) &&
	       !is_bookkeeping(walk->blame, write) && !is_bookkeeping(walk->blame, read);
}

// The latest read first, since it is nearest to what it decided. Reference counts come last.
static const struct conflict *next_candidate(const struct walk *walk)
{
	const struct blame *blame = walk->blame;
	const struct conflict *count = NULL;

	for (unsigned i = blame->conflicts->len; i--;) {
		const struct conflict *conflict =
			&g_array_index(blame->conflicts, struct conflict, i);

		if (!is_candidate(walk, conflict))
			continue;
		if (!event_is_counting(blame->session->symtab,
				       &blame->run->events[conflict->first]))
			return conflict;
		count = count ?: conflict;
	}
	return count;
}

static struct sr_error *try_link(struct walk *walk, const struct conflict *conflict,
				 GArray *suspects)
{
	struct blame *blame = walk->blame;
	const struct run *run = blame->run;
	struct race race = { conflict->first, conflict->second };
	g_autoptr(GArray) rules = race_flip_rules(run, blame->rules, race.first, race.second);
	struct step step = { NO_EVENT };

	g_hash_table_add(walk->tried, GUINT_TO_POINTER(run->events[race.first].pc));
	if (!rules)
		return NULL;
	SR_TRY(step_run(blame, &step, rules));

	g_autoptr(run) outcome = step.outcome;

	// The switch reverses more than this pair, so the read must be the one that turned its
	// call.
	if (race_is_confirmed(run, &race, outcome) && read_decides(run, race.second, outcome)) {
		suspects_add(suspects, run, &race, outcome);
		add_event(walk, &run->events[race.first]);
	}
	return NULL;
}

// The first write to what @read saw that a thread had yet to make when the kernel failed.
static const struct sect_event *find_late_write(const struct run *run,
						const struct sect_event *read)
{
	for (size_t i = run->failed_at; i < run->n_events; i++) {
		const struct sect_event *write = &run->events[i];

		if (write->kind == SECT_WRITE && write->thread != read->thread &&
		    events_conflict(write, read) && !event_has_value(write, read->value))
			return write;
	}
	return NULL;
}

// Reverse @race by making the thread of its first side wait at event @cut.
static struct sr_error *try_waiting(struct blame *blame, uint32_t cut, const struct race *race,
				    GArray *suspects)
{
	const struct run *run = blame->run;
	const struct sect_rule wait = { run->events[cut].key,
					run->threads[run->events[race->second].thread].name,
					WAIT_MS };
	g_autoptr(GArray) rules = g_array_copy((GArray *)blame->rules);
	struct step step = { cut };

	for (unsigned i = rules->len; i--;) {
		if (g_array_index(rules, struct sect_rule, i).key == wait.key)
			g_array_remove_index(rules, i);
	}
	g_array_append_val(rules, wait);
	SR_TRY(step_run(blame, &step, rules));

	g_autoptr(run) outcome = step.outcome;

	if (race_is_confirmed(run, race, outcome))
		suspects_add(suspects, run, race, outcome);
	return NULL;
}

// The faulting access may have its address from a field that another call, asleep half-way, was
// about to set. Let the failing thread wait for that, outside any lock that the other one needs.
static struct sr_error *try_late_write(struct blame *blame, const struct sect_event *fault,
				       GArray *suspects)
{
	const struct run *run = blame->run;
	const struct sect_event *read = history_source(run, fault);
	const struct sect_event *write = read ? find_late_write(run, read) : NULL;

	if (!write)
		return NULL;

	struct race race = { read - run->events, write - run->events };
	struct window window = { .run = run };

	array_each(const struct suspect, suspect, suspects) {
		if (suspect->race.confirmed && suspect->race.second == race.second)
			return NULL;
	}
	for (size_t i = 0; i < run->n_switches && run->switches[i].index <= race.first; i++) {
		if (run->switches[i].at.thread == read->thread &&
		    run_is_preemption(run, &run->switches[i]))
			window = window_of(run, blame->locks, blame->rules, &run->switches[i]);
	}

	uint32_t cut = window.rule ? window_cut(&window, &race) : NO_EVENT;

	return cut == NO_EVENT ? NULL : try_waiting(blame, cut, &race, suspects);
}

// Whether a confirmed race is on the object that @release frees, or on the pointer to it.
static bool explains_free(const struct blame *blame, const GArray *suspects,
			  const struct sect_event *fault, const struct sect_event *release)
{
	const struct sect_event *source = history_source(blame->run, fault);

	array_each(const struct suspect, suspect, suspects) {
		const struct sect_event *side = &blame->run->events[suspect->race.first];

		if (suspect->race.confirmed && !shares_lock(blame, &suspect->race) &&
		    (side->addr - release->addr < release->size ||
		     (source && side->addr == source->addr)))
			return true;
	}
	return false;
}

struct sr_error *chain_try_free(struct blame *blame, GArray *suspects)
{
	const struct run *run = blame->run;
	const struct sect_event *fault = run_faulting_access(run);
	const struct sect_event *release = fault ? event_release(run, fault) : NULL;

	if (!release || release > fault || release->thread == fault->thread ||
	    explains_free(blame, suspects, fault, release))
		return NULL;

	const struct race race = { release - run->events, fault - run->events };
	unsigned earlier = suspects->len;

	for (uint32_t i = race.first + 1; i--;) {
		const struct sect_event *event = &run->events[i];

		if (events_share_call(event, release) && event_is_switchable(event) &&
		    !locksets_at(blame->locks, i) && !(event->flags & SECT_ATOMIC)) {
			SR_TRY(try_waiting(blame, i, &race, suspects));
			break;
		}
	}
	// Where threads sleep often, a change to almost any order takes the failure away.
	for (unsigned i = 0; i < earlier && suspects->len > earlier; i++)
		g_array_index(suspects, struct suspect, i).race.superseded = true;
	return NULL;
}

struct sr_error *chain_extend(struct blame *blame, GArray *suspects)
{
	const struct run *run = blame->run;
	g_autoptr(order) order = order_create(run);
	g_autoptr(GPtrArray) chain = g_ptr_array_new();
	g_autoptr(GHashTable) tried = g_hash_table_new(NULL, NULL);
	struct walk walk = { blame, order, chain, tried, NO_EVENT };
	const struct sect_event *fault = run_faulting_access(run);

	if (fault)
		SR_TRY(try_late_write(blame, fault, suspects));
	for (size_t i = run->n_switches; i--;) {
		if (run_is_preemption(run, &run->switches[i]))
			walk.begin = run->switches[i].index;
	}
	array_each(const struct suspect, suspect, suspects) {
		if (suspect->race.confirmed) {
			add_event(&walk, &run->events[suspect->race.first]);
			add_event(&walk, &run->events[suspect->race.second]);
		}
	}
	add_event(&walk, fault);
	add_event(&walk, fault ? event_release(run, fault) : NULL);
	for (unsigned i = 0; i < MAX_LINKS_TRIED; i++) {
		const struct conflict *conflict = next_candidate(&walk);

		if (!conflict)
			break;
		SR_TRY(try_link(&walk, conflict, suspects));
	}
	return NULL;
}
