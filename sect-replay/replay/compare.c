// SPDX-License-Identifier: GPL-2.0-or-later
// Compares the switches that a replay made with those in its trace, and finds the first difference.
#include "replay/resolve.h"

#include "util/term.h"

struct comparison {
	struct replay *replay;
	struct anchor_index *index;
	GHashTable *made; // the run's switches by key
	const struct sect_switch *previous;
	bool own_build;
};

static char *switch_text(const struct trace_anchor *at, const char *next)
{
	g_autofree char *place = anchor_format(at);

	return g_strdup_printf("%s; then %s", place, next ?: "nobody");
}

static char *absence_text(struct comparison *cmp, const struct trace_switch *sw,
			  const struct replay_switch *state)
{
	g_autofree char *call = anchor_format_call(&sw->at);
	const struct run *run = cmp->replay->run;

	if (run->end == SECT_END_GUEST_GONE && !run->report)
		return g_strdup("the run was cut short");
	if (!anchor_find_thread(cmp->index, sw->at.thread))
		return g_strdup_printf("there was no %s", sw->at.thread);
	if (sw->at.call && !anchor_find_call(cmp->index, &sw->at))
		return g_strdup_printf("%s did not make that call", sw->at.thread);
	if (state->atomic)
		return g_strdup("that place cannot be preempted on this kernel");
	if (!state->rule.key)
		return g_strdup_printf("%s came to no such place", call);
	if (anchor_find(cmp->index, &sw->at, false).grade == ANCHOR_IDENTICAL)
		return g_strdup_printf("%s passed that place without a switch", call);
	return g_strdup_printf("%s took another path, with no switch", call);
}

// The first part in which two anchors differ that their usual text leaves out.
static char *hidden_difference(const struct trace_anchor *want, const struct trace_anchor *seen)
{
	if (want->text && seen->text && !streq(want->text, seen->text))
		return g_strdup_printf("the source line is '%s', not '%s'", seen->text, want->text);
	for (size_t i = 0; i < TRACE_STACK_DEPTH; i++)
		if (!streq(want->callers[i], seen->callers[i]))
			return g_strdup_printf("a caller is %s, not %s", seen->callers[i] ?: "none",
					       want->callers[i] ?: "none");
	return g_strdup("the size or the helper function differs");
}

static char *misplaced_text(const struct trace_switch *sw, const struct trace_anchor *at,
			    const char *next)
{
	g_autofree char *expected = switch_text(&sw->at, next);
	g_autofree char *seen = switch_text(at, next);

	if (!streq(expected, seen))
		return g_steal_pointer(&seen);

	g_autofree char *difference = hidden_difference(&sw->at, at);

	return g_strdup_printf("%s; but %s", seen, difference);
}

// Returns what was seen in place of @sw, or NULL if it was made as recorded.
static char *compare_switch(struct comparison *cmp, const struct trace_switch *sw,
			    struct replay_switch *state)
{
	const struct sect_switch *made = g_hash_table_lookup(cmp->made, &state->rule.key);

	if (!made || !state->rule.key) {
		if (cmp->own_build)
			state->grade = ANCHOR_LOST;
		return absence_text(cmp, sw, state);
	}

	const char *next = anchor_thread_label(cmp->index, made->to);
	const char *wanted = anchor_thread_label(cmp->index, made->wanted);
	struct trace_anchor at = anchor_of_switch(cmp->index, made);
	bool in_order = !cmp->previous || cmp->previous <= made;

	cmp->previous = made;
	state->made = true;
	state->seen = anchor_copy(&at, cmp->replay->strings);
	// Whom the default order picks depends on what the kernel has queued.
	state->followed = streq(sw->next, wanted ?: next) || (!sw->to && !cmp->own_build);
	if (cmp->own_build && !anchor_equal(&sw->at, &at)) {
		state->grade = ANCHOR_LOST;
		return misplaced_text(sw, &at, next);
	}
	if (!state->followed)
		return switch_text(&at, next);
	return in_order ? NULL : g_strdup("that switch, but ahead of the one before it");
}

static char *run_text(uint64_t n_events, uint64_t hash, const char *title)
{
	return g_strdup_printf("a run of %" PRIu64 " point%s with the hash %016" PRIx64
			       ", ending in %s",
			       n_events, plural(n_events), hash, title ?: "no failure");
}

static void compare_hash(struct replay *replay, const struct trace *trace)
{
	const struct trace_outcome *outcome = &trace->outcome;
	const struct run *run = replay->run;
	const char *title = outcome->flags & TRACE_DATA_RACE ? NULL : outcome->title;

	if (run->hash == outcome->hash && run->n_events == outcome->n_events)
		return;
	replay->diverged_at = trace->switches->len;
	replay->expected = run_text(outcome->n_events, outcome->hash, title);
	replay->seen = run_text(run->n_events, run->hash, run->title);
}

void replay_compare(struct replay *replay, struct session *session, const struct trace *trace,
		    bool own_build)
{
	const struct run *run = replay->run;
	g_autoptr(anchor_index) index = anchor_index_new(session->symtab, run);
	g_autoptr(GHashTable) made = g_hash_table_new(g_int64_hash, g_int64_equal);
	struct comparison cmp = { replay, index, made, .own_build = own_build };

	for (size_t i = run->n_switches; i--;)
		g_hash_table_insert(made, &run->switches[i].at.key, &run->switches[i]);
	for (unsigned i = 0; i < trace->switches->len; i++) {
		const struct trace_switch *sw =
			&g_array_index(trace->switches, struct trace_switch, i);
		struct replay_switch *state =
			&g_array_index(replay->switches, struct replay_switch, i);
		g_autofree char *seen = sw->at.thread ? compare_switch(&cmp, sw, state) : NULL;

		if (seen && !replay->seen) {
			replay->diverged_at = i;
			replay->expected = switch_text(&sw->at, sw->next);
			replay->seen = g_steal_pointer(&seen);
		}
	}
	if (!replay->seen && !replay->inexact)
		compare_hash(replay, trace);
	replay->fidelity = replay->seen      ? FIDELITY_DIVERGED
			   : replay->inexact ? FIDELITY_ANCHORED
					     : FIDELITY_EXACT;
}
