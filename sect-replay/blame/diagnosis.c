// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame/diagnosis.h"

#include "analysis/history.h"
#include "analysis/subject.h"
#include "analysis/window.h"
#include "report/report.h"

struct facts {
	struct symtab *st;
	const struct run *run;
	const struct locksets *locks;
	const GArray *races;
	const struct sect_event *end; // of what happened before the failure
};

/** Whether the confirmed @race is a bug of one kind. If so, its events are put in @ret. */
typedef bool test_fn(const struct facts *facts, const struct race *race,
		     const struct sect_event **ret);

static bool has_inlined(struct symtab *st, const struct sect_event *event, const char *prefix,
			const char *part)
{
	const struct inline_chain *chain = symtab_locate_call(st, text_address(event->pc));

	for (size_t i = 0; i < chain->n_frames; i++) {
		const char *function = chain->frames[i].function;

		if (g_str_has_prefix(function, prefix) && strstr(function, part))
			return true;
	}
	return false;
}

bool event_is_counting(struct symtab *st, const struct sect_event *event)
{
	return has_inlined(st, event, "atomic", "");
}

// The first sleep after @event in its call, but for those on a lock.
static const struct sect_event *next_sleep(const struct facts *facts,
					   const struct sect_event *event)
{
	for (const struct sect_event *next = event + 1; next < facts->end; next++) {
		if (events_share_call(next, event) && next->kind == SECT_BLOCK && !next->addr &&
		    !(next->flags & SECT_ATOMIC))
			return next;
	}
	return NULL;
}

// Whether @sleep outlasts the call of @waker, which has no wake-up for it.
static bool sleeps_through(const struct facts *facts, const struct sect_event *sleep,
			   const struct sect_event *waker, const struct sect_event **early)
{
	const struct run *run = facts->run;
	const struct sect_call *call = waker->call < run->n_calls ? &run->calls[waker->call] : NULL;
	const struct sect_event *over = history_wake(run, sleep) ?: history_next(run, sleep);

	if (!call || !(call->flags & SECT_CALL_DONE) || (over && over - run->events < call->end))
		return false;
	*early = NULL;
	for (const struct sect_event *event = &run->events[MIN(call->begin, run->n_events)];
	     event < sleep; event++) {
		if (event->kind == SECT_WAKE && event->value == sleep->thread &&
		    events_share_call(event, waker))
			*early = event;
	}
	return true;
}

// Either the sleeper tests its condition too soon, or the waker looks for sleepers too soon.
static bool is_lost_wake_up(const struct facts *facts, const struct race *race,
			    const struct sect_event **ret)
{
	const struct report *report = facts->run->report;

	ret[0] = &facts->run->events[race->first];
	ret[1] = &facts->run->events[race->second];
	if ((report && report->kind != REPORT_HANG) || ret[0]->kind != SECT_READ ||
	    ret[1]->kind != SECT_WRITE)
		return false;
	for (int sleeper = 0; sleeper < 2; sleeper++) {
		ret[2] = next_sleep(facts, ret[sleeper]);
		if (ret[2] && sleeps_through(facts, ret[2], ret[!sleeper], &ret[3]))
			return true;
	}
	return false;
}

static bool is_count_from_zero(const struct facts *facts, const struct race *race,
			       const struct sect_event **ret)
{
	const struct run *run = facts->run;
	const struct sect_event *side = &run->events[race->first];

	ret[2] = side->kind == SECT_FREE ? NULL : event_release(run, side);
	if (!ret[2] || ret[2] >= facts->end)
		return false;
	for (const struct sect_event *up = event_allocation(run, side) ?: run->events; up < ret[2];
	     up++) {
		if (up->kind != SECT_WRITE || up->addr != side->addr || !event_has_value(up, 1))
			continue;

		const struct sect_event *down = history_last_write(run, up);

		if (!down || down->thread == up->thread || !event_has_value(down, 0) ||
		    !(has_inlined(facts->st, down, "atomic", "_dec") ||
		      has_inlined(facts->st, down, "atomic", "_sub")))
			continue;
		ret[0] = down;
		ret[1] = up;
		return true;
	}
	return false;
}

static bool is_under_way(const struct run *run, const struct sect_event *own,
			 const struct sect_event *at)
{
	const struct sect_call *call = own->call < run->n_calls ? &run->calls[own->call] : NULL;

	return call && (!(call->flags & SECT_CALL_DONE) || call->end > at - run->events);
}

// One call raises a flag for its own protection, and another takes it down on its own behalf.
static bool is_overwritten_guard(const struct facts *facts, const struct race *race,
				 const struct sect_event **ret)
{
	const struct run *run = facts->run;
	const struct sect_event *write = &run->events[race->first];
	const struct sect_event *read = &run->events[race->second], *raised = write;

	if (write->kind != SECT_WRITE || read->kind != SECT_READ || !event_has_value(write, 0) ||
	    !event_has_value(read, 0))
		return false;
	// The call that takes it down has raised it too.
	do
		raised = history_last_write(run, raised);
	while (raised && events_share_call(raised, write));
	ret[0] = raised;
	ret[1] = write;
	ret[2] = read;
	return raised && raised->flags & SECT_HAS_VALUE && raised->value &&
	       raised->thread != write->thread && raised->thread != read->thread &&
	       is_under_way(run, raised, read);
}

static bool is_early_publication(const struct facts *facts, const struct race *race,
				 const struct sect_event **ret)
{
	const struct sect_event *events = facts->run->events;
	const struct sect_event *early = &events[race->first], *late = &events[race->second];

	if (early->kind != SECT_READ || late->kind != SECT_WRITE || !event_has_value(early, 0) ||
	    event_has_value(late, 0))
		return false;
	array_each(const struct race, other, facts->races) {
		const struct sect_event *write = &events[other->first];
		const struct sect_event *read = &events[other->second];

		if (!other->confirmed || write->kind != SECT_WRITE || read->kind != SECT_READ ||
		    !events_share_call(write, late) || !events_share_call(read, early) ||
		    read > early || !(write->flags & SECT_HAS_VALUE) || !write->value ||
		    write->addr == late->addr)
			continue;
		ret[0] = write;
		ret[1] = read;
		ret[2] = early;
		ret[3] = late;
		return true;
	}
	return false;
}

static bool is_check_then_use(const struct facts *facts, const struct race *race,
			      const struct sect_event **ret)
{
	ret[0] = &facts->run->events[race->first];
	ret[1] = &facts->run->events[race->second];
	ret[2] = &facts->run->events[race->witness];
	return race->effect == EFFECT_AVERTS && ret[0]->kind == SECT_READ &&
	       ret[1]->kind == SECT_WRITE && ret[1] < ret[2] && ret[2] < facts->end;
}

// The innermost lock that was taken in the source file of the access. Those that its callers took
// elsewhere are seldom meant to guard it.
static const struct sect_event *own_lock(const struct facts *facts, uint32_t index)
{
	const struct run *run = facts->run;
	const struct source_frame *frame = subject_frame(facts->st, run, &run->events[index]);

	for (const struct held_lock *lock = locksets_at(facts->locks, index); frame && lock;
	     lock = lock->next) {
		const struct source_frame *taken = subject_frame(facts->st, run, lock->acquired);

		if (taken && !g_strcmp0(taken->file, frame->file))
			return lock->acquired;
	}
	return NULL;
}

static bool is_under_different_locks(const struct facts *facts, const struct race *race,
				     const struct sect_event **ret)
{
	for (const struct held_lock *lock = locksets_at(facts->locks, race->first); lock;
	     lock = lock->next) {
		if (locks_find(locksets_at(facts->locks, race->second), lock->acquired->addr))
			return false;
	}
	ret[0] = &facts->run->events[race->first];
	ret[1] = &facts->run->events[race->second];
	ret[2] = own_lock(facts, race->first);
	ret[3] = own_lock(facts, race->second);
	return ret[2] && ret[3] && ret[0]->kind != SECT_FREE && ret[1]->kind != SECT_FREE;
}

// The timer wheel and the workqueue trip over a freed item before its function runs, and log
// nothing.
static const struct sect_event *queue_of_reported(const struct facts *facts,
						  const struct sect_event *freed, uint64_t address)
{
	const struct run *run = facts->run;
	const struct sect_event *queue = NULL;

	for (const struct sect_event *event = event_allocation(run, freed) ?: run->events;
	     event < freed; event++) {
		if (event->kind == SECT_QUEUE && event->size != SECT_DEFER_RCU &&
		    event->addr - freed->addr < freed->size &&
		    address - event->addr < MAX_CALLBACK_BYTES &&
		    (!queue || event->addr >= queue->addr))
			queue = event;
	}
	for (size_t i = 0; queue && i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];

		if (call_answers(call, queue) && call->begin > queue - run->events &&
		    call->begin <= freed - run->events)
			return NULL;
	}
	return queue;
}

static bool is_in_callback_machinery(const struct facts *facts)
{
	const struct inline_chain *chain =
		facts->st ? report_chain_at(facts->st, facts->run->report, 0) : NULL;
	const char *file = chain ? chain->frames[chain->n_frames - 1].file : NULL;

	return file && (g_str_has_prefix(file, "kernel/time/") ||
			streq(file, "kernel/workqueue.c") || streq(file, "lib/timerqueue.c"));
}

static bool callback_outlives(const struct facts *facts, const struct sect_event **ret)
{
	const struct run *run = facts->run;

	if (!run->report || !run->report->access.has_address)
		return false;

	const struct sect_event *use = run_faulting_access(run);
	const struct sect_event reported = { .addr = run->report->access.address };
	const struct sect_event *freed = event_release(run, use ?: &reported);

	if (!freed || freed >= (use ?: facts->end))
		return false;

	const struct sect_event *queue = use ? history_queue(run, use) : NULL;

	ret[1] = freed;
	if (queue && queue < freed && !events_share_call(freed, use) &&
	    (queue->addr - freed->addr < freed->size ||
	     run->calls[use->call].begin > freed - run->events)) {
		ret[0] = queue;
		ret[2] = use;
	} else if (is_in_callback_machinery(facts) &&
		   (!use || run->threads[use->thread].kind != SECT_THREAD_TASK)) {
		ret[0] = queue_of_reported(facts, freed, reported.addr);
	}
	return ret[0];
}

GArray *diagnose(struct symtab *st, const struct run *run, const struct locksets *locks,
		 const GArray *races)
{
	static test_fn *const tests[BUG_KINDS] = {
		[BUG_LOST_WAKE_UP] = is_lost_wake_up,
		[BUG_COUNT_FROM_ZERO] = is_count_from_zero,
		[BUG_OVERWRITTEN_GUARD] = is_overwritten_guard,
		[BUG_EARLY_PUBLICATION] = is_early_publication,
		[BUG_CHECK_THEN_USE] = is_check_then_use,
		[BUG_DIFFERENT_LOCKS] = is_under_different_locks,
	};
	const struct facts facts = { st, run, locks, races,
				     &run->events[MIN(run->failed_at, run->n_events)] };
	GArray *found = g_array_new(false, false, sizeof(struct diagnosis));

	for (enum bug_kind kind = 0; kind < BUG_KINDS; kind++) {
		struct diagnosis pending = { kind };

		// The last two are true of many races. They are told only of the first race, and
		// only for want of a better answer.
		if (kind == BUG_CHECK_THEN_USE && found->len)
			break;
		if (kind == BUG_CALLBACK_OUTLIVES && callback_outlives(&facts, pending.events))
			g_array_append_val(found, pending);
		array_each(const struct race, race, races) {
			struct diagnosis diagnosis = { kind, .race = race };

			if (tests[kind] && race->confirmed &&
			    tests[kind](&facts, race, diagnosis.events)) {
				g_array_append_val(found, diagnosis);
				break;
			}
			if (kind >= BUG_CHECK_THEN_USE)
				break;
		}
	}
	return found;
}
