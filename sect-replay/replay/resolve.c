// SPDX-License-Identifier: GPL-2.0-or-later
// Turns a trace's anchors into rules for another kernel build, one switch at a time. A run is the
// same with or without a rule until that rule's switch is made. So a probe run with only the
// earlier rules passes the place of the next switch, and its log gives that place's key. A key
// names the same place under any schedule, so one probe run is reused for as long as it has a sure
// match for the next anchor.
#include "replay/resolve.h"

#include "util/interrupt.h"
#include "util/term.h"

// A schedule from a random policy can have thousands of switches, and most do not matter.
#define MAX_PROBES 64

typedef struct probe {
	struct run *run;
	struct anchor_index *index;
	unsigned n_rules; // that it enforced
	unsigned count;
} probe;

static void probe_clear(struct probe *probe)
{
	g_clear_pointer(&probe->index, anchor_index_free);
	g_clear_pointer(&probe->run, run_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(probe, probe_clear)

static struct sr_error *probe_take(struct probe *probe, struct replay *replay,
				   struct session *session)
{
	SR_TRY(interrupt_check());
	probe_clear(probe);
	if (replay->rules->len) {
		SR_TRY(session_try(session, replay->rules, &probe->run));
		replay->runs++;
	} else {
		const struct run *baseline;

		SR_TRY(failure_test_baseline(replay->test, &replay->runs, &baseline));
		probe->run = run_ref((struct run *)baseline);
	}
	probe->index = anchor_index_new(session->symtab, probe->run);
	probe->n_rules = replay->rules->len;
	probe->count++;
	return NULL;
}

static bool is_sure(const struct anchor_match *match, const struct trace_switch *sw,
		    struct anchor_index *index)
{
	return match->grade <= ANCHOR_MOVED && match->seen.nth == sw->at.nth &&
	       streq(match->seen.text, sw->at.text) &&
	       streq(match->seen.callers[0], sw->at.callers[0]) &&
	       (!sw->to || anchor_find_thread(index, sw->next));
}

static void adopt(struct replay *replay, struct replay_switch *state, const struct trace_switch *sw,
		  const struct anchor_match *match, struct anchor_index *index)
{
	const struct sect_thread *next = anchor_find_thread(index, sw->next);

	state->grade = match->grade;
	state->atomic = match->atomic;
	if (match->grade == ANCHOR_LOST)
		return;
	state->seen = anchor_copy(&match->seen, replay->strings);
	// A thread of the program has one name on all builds, even if the probe never saw it.
	state->rule = (struct sect_rule){
		.key = match->event->key,
		.to = sw->to && next ? next->name : sw->to,
		.hold_ms = sw->hold_ms,
	};
}

struct sr_error *replay_resolve(struct replay *replay, struct session *session,
				const struct trace *trace)
{
	g_autoptr(GHashTable) keys = g_hash_table_new(g_int64_hash, g_int64_equal);
	g_auto(probe) last = { 0 };

	SR_TRY(probe_take(&last, replay, session));
	for (unsigned i = 0; i < trace->switches->len; i++) {
		const struct trace_switch *sw =
			&g_array_index(trace->switches, struct trace_switch, i);
		struct replay_switch *state =
			&g_array_index(replay->switches, struct replay_switch, i);

		if (!sw->at.thread)
			continue;
		SR_TRY(interrupt_check());
		term_progress("finding switch %u of %u", i + 1, trace->switches->len);

		struct anchor_match match = anchor_find(last.index, &sw->at, true);

		if (!is_sure(&match, sw, last.index) && last.n_rules != replay->rules->len &&
		    last.count < MAX_PROBES) {
			SR_TRY(probe_take(&last, replay, session));
			match = anchor_find(last.index, &sw->at, true);
		}
		adopt(replay, state, sw, &match, last.index);
		// Two places may have become one, which can hold only one rule.
		if (state->rule.key && g_hash_table_add(keys, &state->rule.key))
			g_array_append_val(replay->rules, state->rule);
	}
	return NULL;
}
