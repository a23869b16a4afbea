// SPDX-License-Identifier: GPL-2.0-or-later
#include "verify/evidence.h"

#include "analysis/lockset.h"
#include "analysis/marking.h"
#include "verify/lock_order.h"
#include "verify/wait.h"

struct evidence {
	struct symtab *st;
	const struct verify_control *control;
	struct window_evidence *windows;
	struct nesting_evidence *nestings;
	// Of the race itself, for a failure that needs an order and no preemption.
	char *lock;
	char *waited_in; // the call that came first waits here for the other access
	bool in_order, marked;
	bool made[2], call_ended[2];
	unsigned callback_fates; // a bit for each enum callback_fate that was seen
};

struct evidence *evidence_new(struct symtab *st, const struct verify_control *control)
{
	struct evidence *evidence = g_new0(struct evidence, 1);

	evidence->st = st;
	evidence->control = control;
	evidence->windows = g_new0(struct window_evidence, control->windows->len);
	evidence->nestings = g_new0(struct nesting_evidence, control->nestings->len);
	return evidence;
}

void evidence_free(struct evidence *evidence)
{
	if (!evidence)
		return;
	for (unsigned i = 0; i < evidence->control->windows->len; i++)
		window_evidence_clear(&evidence->windows[i]);
	g_free(evidence->windows);
	g_free(evidence->nestings);
	g_free(evidence->lock);
	g_free(evidence->waited_in);
	g_free(evidence);
}

static void observe_race(struct evidence *evidence, struct anchor_index *index,
			 const struct run *run)
{
	const struct trace_anchor *race = evidence->control->trace->race;
	const struct sect_event *first, *second;

	for (size_t side = 0; side < 2 && race[side].thread; side++) {
		const struct sect_call *call = anchor_find_call(index, &race[side]);

		evidence->made[side] |= anchor_find_event(index, &race[side], 0) != NULL;
		evidence->call_ended[side] |= call && call->flags & SECT_CALL_DONE;
	}
	if (!anchor_find_race(index, race, &first, &second))
		return;

	g_autoptr(locksets) locks = locksets_create(run);
	const struct held_lock *common =
		locks_in_common(locksets_at(locks, (size_t)(first - run->events)),
				locksets_at(locks, (size_t)(second - run->events)));
	enum marking a = access_marking(evidence->st, run, (size_t)(first - run->events));
	enum marking b = access_marking(evidence->st, run, (size_t)(second - run->events));
	const struct sect_event *block =
		first > second && first->call != SECT_NO_CALL
			? wait_for_event(run, &run->calls[first->call], second)
			: NULL;

	if (block && !evidence->waited_in)
		evidence->waited_in = wait_place(evidence->st, run, block);
	evidence->in_order |= first < second;
	evidence->marked |= a == MARKING_EXEMPT || b == MARKING_EXEMPT ||
			    (a != MARKING_PLAIN && b != MARKING_PLAIN);
	if (common && !evidence->lock)
		evidence->lock = describe_lock(evidence->st, run, common->acquired);
}

void evidence_observe(struct evidence *evidence, const struct run *run)
{
	const GArray *windows = evidence->control->windows;
	g_autoptr(anchor_index) index = anchor_index_new(evidence->st, run);

	for (unsigned i = 0; i < windows->len; i++)
		race_window_observe(&g_array_index(windows, struct race_window, i), evidence->st,
				    index, run, &evidence->windows[i]);
	for (unsigned i = 0; i < evidence->control->nestings->len; i++)
		nesting_observe(&g_array_index(evidence->control->nestings, struct nesting, i),
				evidence->st, index, run, &evidence->nestings[i]);
	if (!windows->len)
		observe_race(evidence, index, run);
	if (evidence->control->callback)
		evidence->callback_fates |=
			callback_fates(evidence->st, run, evidence->control->callback);
}

// The line numbers would be the old kernel's, so they are left out.
static char *access_text(const struct trace_anchor *anchor)
{
	struct trace_anchor bare = *anchor;

	bare.file = NULL;
	bare.nth = 0;
	return anchor_format_place(&bare);
}

static char *gone_text(const struct trace_anchor *access, const char *when)
{
	g_autofree char *who = anchor_format_call(access);
	g_autofree char *what = access_text(access);

	return g_strdup_printf("%s%s no longer makes the %s", when, who, what);
}

// Why a deadlock's cycle is broken, or NULL.
static char *nesting_text(const struct evidence *evidence)
{
	const struct nesting_evidence *seen = evidence->nestings;

	array_each(const struct nesting, nesting, evidence->control->nestings) {
		if (seen->ended && !seen->nested) {
			g_autofree char *who = anchor_format_call(&nesting->request);

			return g_strdup_printf("%s no longer asks for %s while it holds %s", who,
					       nesting->wanted, nesting->held);
		}
		seen++;
	}
	return NULL;
}

// NULL, with *@reason left alone, unless a callback that outlived its object no longer does.
static const char *weigh_callback(const struct evidence *evidence, char **reason)
{
	unsigned fates = evidence->callback_fates;
	const char *callback = evidence->control->callback;

	if (fates & CALLBACK_OUTLIVES || !(fates & (CALLBACK_AWAITED | CALLBACK_CANCELLED)))
		return NULL;
	*reason = g_strdup_printf(
		fates & CALLBACK_CANCELLED && fates & CALLBACK_AWAITED
			? "%s is now cancelled or waited for before its object is freed"
		: fates & CALLBACK_AWAITED
			? "the call that frees the object now waits until %s has finished"
			: "%s is now cancelled before its object is freed",
		callback);
	return fates & CALLBACK_AWAITED ? "wait" : "gone";
}

static const char *weigh_race(const struct evidence *evidence, const struct replay *replay,
			      char **reason)
{
	const struct trace_anchor *race = evidence->control->trace->race;
	bool data_race = evidence->control->trace->outcome.flags & TRACE_DATA_RACE;

	// A lock cures a data race, but does not put two accesses in order.
	if (evidence->lock && data_race) {
		*reason = g_strdup_printf("both racing accesses now hold %s", evidence->lock);
		return "lock";
	}
	if (evidence->waited_in && !evidence->in_order) {
		g_autofree char *who = anchor_format_call(&race[0]);
		g_autofree char *other = anchor_format_call(&race[1]);

		*reason = g_strdup_printf("%s now waits in %s until %s has made its access", who,
					  evidence->waited_in, other);
		return "wait";
	}

	const char *kind = weigh_callback(evidence, reason);

	if (kind)
		return kind;
	for (size_t side = 0; side < 2; side++)
		if (evidence->call_ended[side] && !evidence->made[side]) {
			*reason = gone_text(&race[side], "");
			return "gone";
		}
	if (data_race) {
		*reason = g_strdup(evidence->marked
					   ? "the accesses are now marked as meant to race"
					   : "the accesses were not seen side by side, but neither "
					     "were they seen to be marked or under one lock");
		return evidence->marked ? "harmless" : NULL;
	}
	if (!race[0].thread && replay->verdict == VERDICT_CLEAN) {
		*reason =
			g_strdup("the failure needed no preemption, and the same schedule now ends "
				 "without it");
		return "harmless";
	}
	if (evidence->in_order) {
		*reason = g_strdup("the recorded order still happens, and does no harm");
		return "harmless";
	}
	*reason = g_strdup("no run had the racing accesses in the recorded order");
	return NULL;
}

static const struct window_edge *edge_with_partner(const struct race_window *window)
{
	if (window->race.partner.thread)
		return &window->race;
	return &window->edges[window->edges[EDGE_OPEN].partner.thread ? EDGE_OPEN : EDGE_CLOSE];
}

static char *lock_text(const struct race_window *window, const struct window_evidence *seen)
{
	const struct window_edge *edge = edge_with_partner(window);
	g_autofree char *own = anchor_format_call(&edge->access);
	g_autofree char *other = anchor_format_call(&edge->partner);

	return g_strdup_printf("%s now holds %s over the race window, and %s %s", own,
			       seen->waited_for ?: seen->lock, other,
			       seen->waited_for ? "blocks on it" : "takes that lock too");
}

static char *wait_text(const struct race_window *window, const struct window_evidence *seen)
{
	const struct window_edge *edge = edge_with_partner(window);
	g_autofree char *own = anchor_format_call(&edge->access);
	g_autofree char *other = anchor_format_call(&edge->partner);

	return g_strdup_printf("%s now waits in %s until %s has left the race window", other,
			       seen->waited_in, own);
}

static char *swap_text(const struct race_window *window)
{
	const struct trace_anchor *write = &window->edges[EDGE_CLOSE].access;
	g_autofree char *own = anchor_format_call(write);
	g_autofree char *open = access_text(&window->edges[EDGE_OPEN].access);

	return g_strdup_printf(
		"%s now writes %s before the %s, and not after it, so the race window "
		"is gone",
		own, write->field ?: "the racing memory", open);
}

static char *atomic_text(const struct race_window *window)
{
	g_autofree char *own = anchor_format_call(&window->edges[EDGE_CLOSE].access);

	return g_strdup_printf("the race window of %s can no longer be preempted, but no lock that "
			       "both sides take was seen over it. That hides the race on one CPU, "
			       "and need not stop a second one",
			       own);
}

static const char *weigh_entry(const struct race_window *window, const struct window_evidence *seen,
			       char **reason)
{
	if (seen->raced) {
		*reason = g_strdup("the other thread still gets into the race window, and the "
				   "recorded order now does no harm");
		return "harmless";
	}
	if (seen->absent) {
		*reason = gone_text(seen->absent, "even inside the race window, ");
		return "gone";
	}
	if (seen->apart) {
		g_autofree char *own = access_text(&seen->apart->access);
		g_autofree char *other = access_text(&seen->apart->partner);

		*reason = g_strdup_printf("the %s and the %s no longer touch the same memory", own,
					  other);
		return "gone";
	}
	if (seen->untouched && !seen->touched) {
		const struct window_edge *open = &window->edges[EDGE_OPEN];

		*reason = gone_text(open->partner.thread ? &open->access
							 : &window->edges[EDGE_CLOSE].access,
				    "");
		return "gone";
	}
	*reason = g_strdup(
		seen->touched ? "no run got the other thread into the race window, and no lock "
				"that both sides take was seen over it"
			      : "the race window was not found on this kernel");
	return NULL;
}

const struct race_window *evidence_atomic_window(const struct evidence *evidence,
						 const struct replay *replay)
{
	const struct window_evidence *seen = evidence->windows;

	array_each(const struct race_window, window, evidence->control->windows) {
		if (seen++->atomic ||
		    g_array_index(replay->switches, struct replay_switch, window->switch_index)
			    .atomic)
			return window;
	}
	return NULL;
}

const char *evidence_weigh(const struct evidence *evidence, const struct replay *replay,
			   char **reason)
{
	const struct race_window *windows = (const void *)evidence->control->windows->data;
	const struct window_evidence *seen = evidence->windows;
	unsigned count = evidence->control->windows->len;

	*reason = nesting_text(evidence);
	if (*reason)
		return "gone";
	// A callback that only comes later than the run's end is as bad as before.
	if (evidence->callback_fates & CALLBACK_PENDING) {
		*reason = g_strdup_printf(
			"the object of %s is still freed before that has run, and no "
			"run showed that it is cancelled",
			evidence->control->callback);
		return NULL;
	}
	if (!count)
		return weigh_race(evidence, replay, reason);
	// The schedule is minimal, so it needs every window: to lock one is enough, and to hide one
	// spoils what the others show.
	for (unsigned i = 0; i < count; i++)
		if (seen[i].lock && !seen[i].unlocked) {
			*reason = lock_text(&windows[i], &seen[i]);
			return "lock";
		}
	for (unsigned i = 0; i < count; i++)
		if (seen[i].swapped && !seen[i].closed) {
			*reason = swap_text(&windows[i]);
			return "gone";
		}
	if (evidence_atomic_window(evidence, replay)) {
		*reason = atomic_text(evidence_atomic_window(evidence, replay));
		return NULL;
	}
	for (unsigned i = 0; i < count; i++)
		if (seen[i].waited_for && !seen[i].raced) {
			*reason = lock_text(&windows[i], &seen[i]);
			return "lock";
		}
	for (unsigned i = 0; i < count; i++)
		if (seen[i].waited_in && !seen[i].raced) {
			*reason = wait_text(&windows[i], &seen[i]);
			return "wait";
		}

	// The recorded order happened only if it did in each window.
	unsigned at = 0;

	for (unsigned i = count; i--;)
		if (!seen[i].raced && (seen[at].raced || seen[i].absent || seen[i].apart))
			at = i;
	return (seen[at].raced ? weigh_callback(evidence, reason) : NULL)
		       ?: weigh_entry(&windows[at], &seen[at], reason);
}
