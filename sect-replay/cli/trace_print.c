// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/trace_print.h"

#include "util/term.h"

#define MAX_PRINTED_MATCHES 12

json_t *anchor_json(const struct trace_anchor *anchor)
{
	if (!anchor->thread)
		return json_null();

	json_t *callers = json_array();

	for (size_t i = 0; i < TRACE_STACK_DEPTH && anchor->callers[i]; i++)
		json_array_append_new(callers, json_text(anchor->callers[i]));
	return json_pack(
		"{s:o, s:o, s:I, s:s, s:I, s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:I}", "thread",
		json_text(anchor->thread), "call", json_text(anchor->call), "occurrence",
		(json_int_t)anchor->occurrence, "point", trace_point_name(anchor->point), "size",
		(json_int_t)anchor->size, "function", json_text(anchor->function), "helper",
		json_text(anchor->helper), "field", json_text(anchor->field), "text",
		json_text(anchor->text), "callers", callers, "nth", (json_int_t)anchor->nth, "file",
		json_text(anchor->file), "line", (json_int_t)anchor->line);
}

json_t *trace_switch_json(const struct trace_switch *sw)
{
	return json_pack("{s:o, s:o, s:b, s:I}", "at", anchor_json(&sw->at), "next",
			 json_text(sw->next), "preemption", sw->preemption, "hold_ms",
			 (json_int_t)sw->hold_ms);
}

static void print_match(unsigned number, const struct trace_switch *sw,
			const struct replay_switch *state)
{
	g_autofree char *recorded = anchor_format(&sw->at);

	term_print("  %u. %-9s %s\n", number, anchor_grade_name(state->grade), recorded);
	if (state->grade != ANCHOR_IDENTICAL && state->grade != ANCHOR_LOST) {
		g_autofree char *seen = anchor_format_place(&state->seen);

		term_print("     %-9s %s\n", "now:", seen);
	}
	if (state->atomic)
		term_print("     %-9s the recorded place cannot be preempted on this kernel\n", "");
}

void replay_print_matches(const struct replay *replay, const struct trace *trace)
{
	bool is_long = trace->switches->len > MAX_PRINTED_MATCHES;
	unsigned counts[ANCHOR_LOST + 1] = { 0 }, printed = 0;

	for (unsigned i = 0; i < trace->switches->len; i++) {
		const struct trace_switch *sw =
			&g_array_index(trace->switches, struct trace_switch, i);
		const struct replay_switch *state =
			&g_array_index(replay->switches, struct replay_switch, i);

		if (!sw->at.thread)
			continue;
		counts[state->grade]++;
		if ((!is_long || state->grade == ANCHOR_LOST) && printed++ < MAX_PRINTED_MATCHES)
			print_match(i + 1, sw, state);
	}
	for (enum anchor_grade grade = 0; is_long && grade <= ANCHOR_LOST; grade++)
		if (counts[grade])
			term_print("  %s: %u\n", anchor_grade_name(grade), counts[grade]);
}

json_t *replay_json(const struct replay *replay, const struct trace *trace)
{
	json_t *switches = json_array(), *divergence = json_null();

	for (unsigned i = 0; i < trace->switches->len; i++) {
		const struct trace_switch *sw =
			&g_array_index(trace->switches, struct trace_switch, i);
		const struct replay_switch *state =
			&g_array_index(replay->switches, struct replay_switch, i);
		json_t *entry = trace_switch_json(sw);

		json_object_update_new(
			entry, json_pack("{s:s?, s:o, s:b}", "match",
					 sw->at.thread ? anchor_grade_name(state->grade) : NULL,
					 "seen", anchor_json(&state->seen), "made", state->made));
		json_array_append_new(switches, entry);
	}
	if (replay->seen)
		divergence = json_pack("{s:o, s:o, s:o}", "switch",
				       replay->diverged_at < trace->switches->len
					       ? json_integer(replay->diverged_at + 1)
					       : json_null(),
				       "expected", json_text(replay->expected), "seen",
				       json_text(replay->seen));
	return json_pack("{s:s, s:o, s:o, s:b, s:o}", "fidelity", fidelity_name(replay->fidelity),
			 "inexact", json_text(replay->inexact), "divergence", divergence,
			 "searched", replay->searched, "switches", switches);
}
