// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/lockset.h"
#include "fuzz/rng.h"
#include "fuzz/contention.h"

#define TIMEOUT_HOLD_MS 20 // less than the interpreter waits for a call
#define FREEZE_COST 2 // such a run takes longer, and its window is small in real life

struct finder {
	const struct run *run;
	const struct gap_opts *opts;
	struct locksets *locks;
	GHashTable *acquisitions; // a call and a lock -> the first event that takes it, plus 1
	GArray *gaps;
	unsigned *at_event; // the index of the gap at each point, plus 1
	const struct contention *contention;
};

// The next point of the same call at which the thread can be preempted.
static uint32_t point_after(const struct run *run, uint32_t index)
{
	const struct sect_event *access = &run->events[index];

	while (++index < run->n_events) {
		const struct sect_event *event = &run->events[index];

		if (event->thread != access->thread)
			continue;
		if (event->call != access->call)
			break;
		if (event_is_switchable(event) && !(event->flags & SECT_ATOMIC))
			return index;
	}
	return NO_POINT;
}

static void add_partner(struct gap *gap, uint32_t place)
{
	for (unsigned i = 0; i < gap->n_partners; i++)
		if (gap->partners[i] == place)
			return;
	if (gap->n_partners < GAP_PARTNERS)
		gap->partners[gap->n_partners++] = place;
}

// Of too many, the cheapest are kept.
static void add_suspect(const struct finder *f, struct gap *gap, struct suspect suspect)
{
	struct suspect *dearest = NULL;
	double most = 0;

	suspect.prior *= gap->freezes ? FREEZE_COST : 1;
	for (struct suspect *s = gap->suspects; s < gap->suspects + gap->n_suspects; s++)
		if (s->lead_place == suspect.lead_place && s->rival_place == suspect.rival_place)
			return;
	if (suspect.prior)
		gap->suspects[gap->n_suspects++] = suspect;
	if (gap->n_suspects < GAP_SUSPECTS)
		return;
	for (struct suspect *s = gap->suspects; s < gap->suspects + gap->n_suspects; s++) {
		double cost = suspect_cost(s, f->opts->tested);

		if (cost > most) {
			most = cost;
			dearest = s;
		}
	}
	*dearest = gap->suspects[--gap->n_suspects];
}

static void suspect_conflict(const struct finder *f, struct gap *gap,
			     const struct conflict *conflict)
{
	if (!contention_is_tested(f->contention, conflict, gap))
		return;

	const struct touch *rival = f->opts->footprints->of_event[conflict->second];
	struct suspect suspect = suspect_of(f->opts->footprints->of_event[conflict->first], rival);

	add_suspect(f, gap, suspect);
	// One use of an object can have many sections that lead to it.
	if (rival->kind == TOUCH_FREE && gap->event != conflict->first) {
		suspect.lead_code = f->run->events[gap->event].pc;
		suspect.lead_place = feedback_place(f->run, &f->run->events[gap->event]);
		add_suspect(f, gap, suspect);
	}
}

// Park at @point for @backtrack's sake, and let @to run; or anybody, for SECT_NO_THREAD.
static struct gap *add_gap(struct finder *f, const struct backtrack *backtrack, uint32_t point,
			   unsigned to)
{
	const struct run *run = f->run;
	const struct sect_event *first = &run->events[backtrack->conflict.first];

	if (!f->at_event[point]) {
		const struct gap gap = {
			.rule = { run->events[point].key,
				  to == SECT_NO_THREAD ? 0 : run->threads[to].name,
				  backtrack->hold_ms },
			.event = point,
			.call = run->events[point].call,
			.pc = first->pc,
			.place = feedback_place(run, first),
			.stack = run->stacks[first->stack].hash,
			.after = point > backtrack->conflict.first,
			.freezes = run->events[point].flags & SECT_ATOMIC,
		};

		f->at_event[point] = g_array_append_val(f->gaps, gap)->len;
	}

	return &g_array_index(f->gaps, struct gap, f->at_event[point] - 1);
}

static void *acquisition_key(uint32_t call, uint64_t lock)
{
	return GSIZE_TO_POINTER(KEY(call, lock));
}

static void find_acquisitions(struct finder *f)
{
	for (size_t i = f->run->n_events; i--;) {
		const struct sect_event *event = &f->run->events[i];

		if (event->kind == SECT_LOCK)
			g_hash_table_insert(f->acquisitions,
					    acquisition_key(event->call, event->addr),
					    GSIZE_TO_POINTER(i + 1));
	}
}

// Whether the call of the event @second, on its way there, needs a lock that is held at @point.
static bool is_locked_out(const struct finder *f, uint32_t point, uint32_t second)
{
	const struct sect_event *events = f->run->events;

	for (const struct held_lock *held = locksets_at(f->locks, point); held; held = held->next) {
		size_t after = GPOINTER_TO_SIZE(g_hash_table_lookup(
			f->acquisitions,
			acquisition_key(events[second].call, held->acquired->addr)));

		if (after > point && after <= second + 1 &&
		    !(lock_is_shared(held->acquired) && lock_is_shared(&events[after - 1])))
			return true;
	}
	return false;
}

static void open_beside(struct finder *f, const struct backtrack *backtrack, uint32_t point)
{
	const struct conflict *conflict = &backtrack->conflict;
	const struct order *order = f->opts->order;

	// Once the partner has run, parking changes nothing. At either end of a call, it is only
	// another order of whole calls.
	if (point > conflict->second || point < f->opts->from ||
	    f->run->events[point].kind == SECT_ENTER || f->run->events[point].kind == SECT_LEAVE ||
	    is_locked_out(f, point, conflict->second))
		return;

	unsigned to = order_enabler(order, order_owner(order, conflict->second), point);
	struct gap *gap = add_gap(f, backtrack, point,
				  to == f->run->events[point].thread ? SECT_NO_THREAD : to);

	add_partner(gap, feedback_place(f->run, &f->run->events[conflict->second]));
	suspect_conflict(f, gap, conflict);
}

static bool is_task(const struct run *run, uint32_t index)
{
	return run->threads[run->events[index].thread].kind == SECT_THREAD_TASK;
}

static void open_at_conflicts(struct finder *f, const GArray *backtracks)
{
	const struct run *run = f->run;
	g_autofree bool *was_met = g_new0(bool, run->n_events + 1);

	for (unsigned i = backtracks->len; i--;) {
		const struct backtrack *backtrack = &g_array_index(backtracks, struct backtrack, i);
		const struct conflict *conflict = &backtrack->conflict;
		bool both_tasks = is_task(run, conflict->first) && is_task(run, conflict->second);

		// A call that only a timeout lets in gets its turn when pairing makes it async. If
		// a callback frees an object too early, the last use is the surest to suffer.
		if (conflict->flags & CONFLICT_UNPUBLISHED ||
		    (both_tasks ? backtrack->hold_ms
				: !is_task(run, conflict->second) && was_met[conflict->second]))
			continue;
		was_met[conflict->second] = true;
		if (backtrack->reach <= REACH_TIMED) {
			open_beside(f, backtrack, backtrack->point);
			open_beside(f, backtrack, point_after(run, conflict->first));
		}
		if (backtrack->splits_section && f->opts->two_cpus &&
		    !conflict_is_counting(run, f->opts->internals, conflict))
			open_beside(f, backtrack, conflict->first);
	}
}

// A timer that is cancelled shows no conflict until it has been left the time to fire.
static void open_at_cancellations(struct finder *f)
{
	g_autoptr(GArray) cancelled = backtracks_of_cancelled(f->run);

	array_each(struct backtrack, backtrack, cancelled) {
		if (backtrack->point < f->opts->from || f->at_event[backtrack->point] ||
		    !feedback_is_in_program(f->run, &f->run->events[backtrack->conflict.second]))
			continue;

		struct gap *gap = add_gap(f, backtrack, backtrack->point, SECT_NO_THREAD);
		const struct sect_event *queue = &f->run->events[backtrack->conflict.second];
		uint32_t timer = KEY(queue->value);

		add_partner(gap, feedback_place(f->run, queue));
		add_suspect(f, gap, (struct suspect){ gap->pc, gap->place, 0, timer, timer, 1 });
	}
}

// A rival runs as soon as the lead sleeps. What the lead does when it times out is raced only once
// the rival has been held for that long.
static void open_for_timeout(struct finder *f)
{
	const struct run *run = f->run;

	for (size_t i = 0; f->opts->expected && i < run->n_switches; i++) {
		const struct sect_event *sleep = &run->switches[i].at;
		uint32_t entry = run->calls[f->opts->rival].begin;

		if (sleep->kind != SECT_BLOCK || sleep->call != f->opts->lead || !sleep->value ||
		    sleep->value >= TIMEOUT_HOLD_MS * 1000000ULL ||
		    run->switches[i].index > entry || entry >= run->n_events ||
		    f->at_event[entry] || !f->contention->last_conflict[f->opts->lead])
			continue;

		struct gap *gap =
			add_gap(f, &(struct backtrack){ { entry }, .hold_ms = TIMEOUT_HOLD_MS },
				entry, SECT_NO_THREAD);
		uint32_t sleeper = run->stacks[sleep->stack].hash;
		uint32_t waker = run->events[f->contention->last_conflict[f->opts->rival]].pc;

		add_suspect(f, gap, (struct suspect){ sleeper, sleeper, 0, waker, waker, 1 });
	}
}

static void open_at_expected(struct finder *f, const GPtrArray *conflicts)
{
	for (unsigned i = 0; i < conflicts->len; i += 2) {
		const struct touch *lead = conflicts->pdata[i], *write = conflicts->pdata[i + 1];
		const struct backtrack backtrack = { { lead->event } };
		struct suspect suspect = suspect_of(lead, write);
		bool nests = lead->kind == TOUCH_NESTING;
		uint32_t point = nests ? lead->event : point_after(f->run, lead->event);

		if (!suspect.prior || point >= f->run->calls[f->opts->rival].begin)
			continue;
		if (nests ? f->opts->two_cpus || !(f->run->events[point].flags & SECT_ATOMIC)
			  : !suspect_is_locked(lead, write) && !suspect_is_silent(lead, write) &&
				    contention_matters_later(f->contention, lead) &&
				    f->run->events[point].kind != SECT_LEAVE)
			add_suspect(f, add_gap(f, &backtrack, point, SECT_NO_THREAD), suspect);
	}
}

GArray *gaps_find(const struct run *run, const GArray *backtracks, const struct gap_opts *opts)
{
	g_autofree unsigned *at_event = g_new0(unsigned, run->n_events + 1);
	g_autoptr(locksets) locks = locksets_create(run);
	g_autoptr(GHashTable) acquisitions = g_hash_table_new(NULL, NULL);
	g_autoptr(contention) contention = contention_create(run, backtracks, opts);
	struct finder f = { run,
			    opts,
			    locks,
			    acquisitions,
			    g_array_new(false, false, sizeof(struct gap)),
			    at_event,
			    contention };

	find_acquisitions(&f);
	open_at_conflicts(&f, backtracks);
	open_at_cancellations(&f);
	open_at_expected(&f, contention->expected);
	open_for_timeout(&f);
	return f.gaps;
}
