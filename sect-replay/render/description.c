// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/description.h"

#include "analysis/guard.h"
#include "analysis/subject.h"
#include "analysis/data_race.h"
#include "analysis/window.h"

static const struct held_lock *locks_at(const struct explanation *ex,
					const struct sect_event *event)
{
	const struct run *run = ex->run;
	size_t index = event_position(run, event);

	if (index < run->n_events && event == &run->events[index])
		return locksets_at(ex->locks, index);
	// A switch's place is not in the log, but its thread holds the same when it resumes.
	index = thread_next_event(run, event->thread, index);
	return index < run->n_events ? locksets_at(ex->locks, index) : NULL;
}

struct description description_of(const struct explanation *ex, const struct sect_event *event)
{
	struct symtab *st = ex->symtab;
	struct description about = {
		.event = event,
		.thread = thread_label(ex, event->thread),
		.call = describe_call(st, ex->run, event->call),
		.frame = subject_frame(st, ex->run, event),
		.place = subject_place(st, ex->run, event),
		.stack = describe_stack(st, ex->run, event),
		.instruction = event->kind == SECT_REPORT ? NULL : describe_instruction(st, event),
		.locks = g_ptr_array_new_with_free_func(g_free),
		.unreached = is_unreached(ex, event),
	};

	if (about.frame != describe_frame(st, ex->run, event))
		about.inside = describe_frame(st, ex->run, event);
	about.source = describe_source(st, about.frame);
	if (event_is_access(event) && event->flags & SECT_HAS_VALUE)
		about.value = g_strdup_printf("%#" PRIx64, (uint64_t)event->value);
	// The call that freed says more than the allocator's own call of KASAN.
	if (event->kind == SECT_FREE && about.stack->len) {
		struct access_site site = {
			g_array_index(about.stack, struct source_frame, 0).address + 1
		};

		about.instruction = symtab_instruction(st, &site);
	}
	for (const struct held_lock *lock = locks_at(ex, event); lock; lock = lock->next)
		g_ptr_array_insert(about.locks, 0, describe_lock(st, ex->run, lock->acquired));
	return about;
}

void description_clear(struct description *about)
{
	g_free(about->thread);
	g_free(about->call);
	g_free(about->place);
	g_free(about->source);
	g_free(about->value);
	g_clear_pointer(&about->stack, g_array_unref);
	g_clear_pointer(&about->locks, g_ptr_array_unref);
}

const struct source_frame *telling_frame(const struct description *about)
{
	bool reached = false;

	array_each(struct source_frame, frame, about->stack) {
		reached |= frames_are_same(frame, about->frame);
		if (reached && !frame_is_helper(frame) &&
		    (!frame->inlined ||
		     (frame->line && !g_str_has_suffix(frame->file ?: "", ".h"))))
			return frame;
	}
	return about->frame;
}

const struct sect_event *race_first(const struct explanation *ex, const struct race *race)
{
	return &ex->run->events[race->first];
}

const struct sect_event *race_second(const struct explanation *ex, const struct race *race)
{
	return &ex->run->events[race->second];
}

char *race_object(const struct explanation *ex, const struct race *race)
{
	return describe_shared(ex->symtab, ex->run, race_first(ex, race), race_second(ex, race));
}

static const struct held_lock *common_lock(const struct explanation *ex, const struct race *race)
{
	return locks_in_common(locks_at(ex, race_first(ex, race)),
			       locks_at(ex, race_second(ex, race)));
}

char *race_common_lock(const struct explanation *ex, const struct race *race)
{
	const struct held_lock *lock = common_lock(ex, race);

	return lock ? describe_lock(ex->symtab, ex->run, lock->acquired) : NULL;
}

// The nearest event of @kind on @lock in the call of @from, after it or before it; or NULL.
static const struct sect_event *lock_event_near(const struct run *run,
						const struct sect_event *from, int direction,
						enum sect_event_kind kind, uint64_t lock)
{
	for (size_t i = event_position(run, from) + direction; i < run->n_events; i += direction) {
		const struct sect_event *event = &run->events[i];

		if (event->thread != from->thread)
			continue;
		if (event->call != from->call)
			break;
		if (event->kind == kind && event->addr == lock)
			return event;
	}
	return NULL;
}

// One call holds the lock twice, and the other thread's access lies between the two sections.
static char *split_section_fact(const struct explanation *ex, const struct sect_event *own,
				const struct sect_event *other, uint64_t lock)
{
	const struct run *run = ex->run;
	bool own_is_first = event_position(run, own) < event_position(run, other);
	const struct sect_event *dropped =
		lock_event_near(run, own, own_is_first ? 1 : -1, SECT_UNLOCK, lock);
	const struct sect_event *retaken =
		dropped ? lock_event_near(run, dropped, 1, SECT_ACQUIRED, lock) : NULL;

	if (!retaken || dropped > other || retaken < other)
		return NULL;

	g_autofree char *thread = describe_thread(ex->symtab, run, own->thread);
	g_autofree char *from = subject_place(ex->symtab, run, dropped);
	g_autofree char *to = subject_place(ex->symtab, run, retaken);

	return g_strdup_printf("The %s comes between two critical sections of one call: %s drops "
			       "the lock in %s, and takes it again in %s.",
			       describe_kind(other), thread, from, to);
}

// Where the call of @own last dropped @lock, or else next takes it; or NULL.
static const struct sect_event *section_near(const struct run *run, const struct sect_event *own,
					     uint64_t lock)
{
	return lock_event_near(run, own, -1, SECT_UNLOCK, lock)
		       ?: lock_event_near(run, own, 1, SECT_ACQUIRED, lock);
}

// The outermost lock of @holder that the call of @other holds too, then or at another time.
static const struct sect_event *lock_of_both(const struct explanation *ex,
					     const struct sect_event *holder,
					     const struct sect_event *other)
{
	const struct sect_event *found = NULL;

	for (const struct held_lock *lock = locks_at(ex, holder); lock; lock = lock->next) {
		uint64_t address = lock->acquired->addr;

		if (locks_find(locks_at(ex, other), address) ||
		    section_near(ex->run, other, address))
			found = lock->acquired;
	}
	return found;
}

// With no lock in common: one side holds one that the other takes only later, or has dropped.
static char *outside_section_fact(const struct explanation *ex, const struct sect_event *own,
				  const struct sect_event *other)
{
	const struct sect_event *lock = lock_of_both(ex, other, own);
	const struct sect_event *near = lock ? section_near(ex->run, own, lock->addr) : NULL;

	if (!near)
		return NULL;

	g_autofree char *name = describe_lock(ex->symtab, ex->run, lock);
	g_autofree char *thread = describe_thread(ex->symtab, ex->run, own->thread);
	g_autofree char *place = subject_place(ex->symtab, ex->run, near);

	return g_strdup_printf("The %s is made under %s, which %s %s its %s, in %s.",
			       describe_kind(other), name, thread,
			       near < own ? "drops before" : "takes only after", describe_kind(own),
			       place);
}

GPtrArray *race_lock_events(const struct explanation *ex, const struct sect_event *own,
			    const struct sect_event *other)
{
	const struct sect_event *lock = lock_of_both(ex, own, other);
	GPtrArray *events = g_ptr_array_new();

	if (!lock)
		return events;

	const struct sect_event *all[] = {
		lock,
		lock_event_near(ex->run, own, 1, SECT_UNLOCK, lock->addr),
		locks_find(locks_at(ex, other), lock->addr)
			? NULL
			: section_near(ex->run, other, lock->addr),
	};

	for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
		if (all[i])
			g_ptr_array_add(events, (void *)all[i]);
	}
	return events;
}

const struct sect_event *race_second_read(const struct explanation *ex, const struct race *race)
{
	const struct sect_event *read = race_first(ex, race), *write = race_second(ex, race);
	const struct sect_event *end = &ex->run->events[MIN(ex->n_happened, ex->run->failed_at)];

	if (read->kind != SECT_READ || write->kind != SECT_WRITE)
		return NULL;
	for (const struct sect_event *again = read + 1; again < end; again++) {
		if (again->thread != read->thread)
			continue;
		// To look again after a sleep is how one waits.
		if (again->call != read->call || (again->kind == SECT_BLOCK && !again->addr))
			break;
		if (again < write || !events_conflict(again, write) || again->addr != read->addr)
			continue;

		bool differs = again->kind == SECT_READ && again->size == read->size &&
			       again->flags & read->flags & SECT_HAS_VALUE &&
			       again->value != read->value;

		return differs ? again : NULL;
	}
	return NULL;
}

static char *second_read_fact(const struct explanation *ex, const struct race *race)
{
	const struct sect_event *again = race_second_read(ex, race);

	if (!again)
		return NULL;

	g_auto(description) about = description_of(ex, again);
	g_autofree char *place = describe_location(telling_frame(&about));

	return g_strdup_printf("Later in the same call, %s reads it again and gets %s, in %s.",
			       about.thread, about.value, place);
}

static char *effect_fact(const struct explanation *ex, const struct race *race)
{
	if (race->effect == EFFECT_UNKNOWN)
		return NULL;

	g_auto(description) about = description_of(ex, &ex->run->events[race->witness]);

	return g_strdup_printf(
		race->effect == EFFECT_RESTORES
			? "In the other order, %s still makes its %s in %s, and that does no harm."
			: "In the other order, %s does not get to its %s in %s.",
		about.thread, describe_kind(about.event), about.place);
}

static char *usual_lock_fact(const struct explanation *ex, const struct race *race)
{
	struct guard guard = guard_find(ex->run, ex->n_happened, ex->locks, race);

	if (!guard.acquired)
		return NULL;

	g_autofree char *name = describe_lock(ex->symtab, ex->run, guard.acquired);

	return g_strdup_printf("Of the %u other accesses to it in this run, %u are made under %s.",
			       guard.accesses, guard.guarded, name);
}

static void add_fact(GPtrArray *facts, char *fact)
{
	if (fact)
		g_ptr_array_add(facts, fact);
}

static void add_lock_facts(const struct explanation *ex, const struct race *race, GPtrArray *facts)
{
	const struct sect_event *first = race_first(ex, race), *second = race_second(ex, race);
	const struct held_lock *common = common_lock(ex, race);

	if (common) {
		g_autofree char *name = race_common_lock(ex, race);
		uint64_t lock = common->acquired->addr;

		add_fact(facts, g_strdup_printf("Both sides hold %s.", name));
		add_fact(facts, split_section_fact(ex, first, second, lock)
					?: split_section_fact(ex, second, first, lock));
		return;
	}
	for (const struct held_lock *lock = locks_at(ex, first); lock; lock = lock->next) {
		if (locks_find(locks_at(ex, second), lock->acquired->addr)) {
			g_autofree char *name = describe_lock(ex->symtab, ex->run, lock->acquired);

			add_fact(facts,
				 g_strdup_printf("Both sides hold %s, but only shared.", name));
			return;
		}
	}
	add_fact(facts, g_strdup("No lock is held by both sides."));
	add_fact(facts, outside_section_fact(ex, first, second)
				?: outside_section_fact(ex, second, first));
	add_fact(facts, usual_lock_fact(ex, race));
}

GPtrArray *race_facts(const struct explanation *ex, const struct race *race)
{
	GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
	const struct sect_event *first = race_first(ex, race), *second = race_second(ex, race);

	if (is_unreached(ex, second))
		add_fact(
			facts,
			g_strdup_printf(
				"The %s was still to come when the kernel failed. It is known from a run without the preemption.",
				describe_kind(second)));
	add_fact(facts, effect_fact(ex, race));
	add_lock_facts(ex, race, facts);
	add_fact(facts, second_read_fact(ex, race));
	if (first->kind == SECT_FREE && second->flags & SECT_IN_RCU)
		add_fact(facts, g_strdup_printf("The %s is inside an RCU read-side section.",
						describe_kind(second)));
	return facts;
}

const char *race_standing(const struct explanation *ex, const struct race *race)
{
	if (race->confirmed && common_lock(ex, race))
		return "Confirmed: with their critical sections in the other order, the failure goes.";
	if (race->confirmed)
		return "Confirmed: with these two in the other order, the failure goes.";
	if (!ex->run->report && g_str_has_prefix(ex->title, DATA_RACE_TITLE))
		return "The first was made while the other thread stood just before the second, so "
		       "either can go first. Nothing crashed.";
	return "Not confirmed: no run showed that the order of these two decides the failure.";
}

const struct sect_event *failure_event(const struct explanation *ex)
{
	const struct run *run = ex->run;

	if (!run->report)
		return NULL;
	if (run->failed_at >= ex->n_happened)
		return &ex->reported;
	return run_faulting_access(run) ?: &run->events[run->failed_at];
}

bool failure_is_told_by_waits(const struct explanation *ex)
{
	return failure_event(ex) == &ex->reported && ex->blocked->len;
}

const struct sect_event *failure_memory(const struct explanation *ex)
{
	return run_faulting_access(ex->run) ?: ex->reported.addr ? &ex->reported : NULL;
}

const struct sect_event *earlier_free(const struct explanation *ex, const struct sect_event *event)
{
	const struct sect_event *freed = event ? event_release(ex->run, event) : NULL;

	return freed && event_position(ex->run, freed) <
				       MIN(event_position(ex->run, event), ex->run->failed_at)
		       ? freed
		       : NULL;
}

char *thread_label(const struct explanation *ex, unsigned thread)
{
	return thread == SECT_NO_THREAD ? g_strdup("elsewhere")
					: describe_thread(ex->symtab, ex->run, thread);
}
