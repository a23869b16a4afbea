// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/render.h"
#include "render/description.h"
#include "render/output.h"

// Naming a conflict reads the whole log, and a long run has thousands.
#define MAX_CONFLICTS 500

static json_t *json_line(const struct source_frame *frame)
{
	return frame && frame->line ? json_integer(frame->line) : json_null();
}

static json_t *json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

static json_t *json_texts(const GPtrArray *texts)
{
	json_t *array = json_array();

	ptr_array_each(const char, text, texts)
		json_array_append_new(array, json_text(text));
	return array;
}

static json_t *frame_json(const struct source_frame *frame)
{
	if (!frame)
		return json_null();
	return json_pack("{so so so sb}", "function", json_text(frame->function), "file",
			 json_text(frame->file), "line", json_line(frame), "inlined",
			 frame->inlined);
}

json_t *event_json(const struct explanation *ex, const struct sect_event *event)
{
	if (!event)
		return json_null();

	g_auto(description) about = description_of(ex, event);
	json_t *stack = json_array();

	array_each(struct source_frame, frame, about.stack)
		json_array_append_new(stack, frame_json(frame));

	json_t *json = json_object();
	const struct source_frame *frame = about.frame;

	json_object_set_new(json, "thread", json_text(about.thread));
	json_object_set_new(json, "call", json_text(about.call));
	json_object_set_new(json, "access", json_text(describe_kind(event)));
	if ((event_is_access(event) && event->size) || event->kind == SECT_ALLOC) {
		json_object_set_new(json, "address", json_address(event->addr));
		json_object_set_new(json, "size", json_integer(event->size));
		json_object_set_new(json, "value", json_text(about.value));
	}
	json_object_set_new(json, "function", json_text(frame ? frame->function : NULL));
	json_object_set_new(json, "file", json_text(frame ? frame->file : NULL));
	json_object_set_new(json, "line", json_line(frame));
	json_object_set_new(json, "source", json_text(about.source));
	json_object_set_new(json, "instruction",
			    json_text(about.instruction ? about.instruction->text : NULL));
	json_object_set_new(json, "inside", frame_json(about.inside));
	json_object_set_new(json, "stack", stack);
	json_object_set_new(json, "locks",
			    event == &ex->reported ? json_null() : json_texts(about.locks));
	json_object_set_new(json, "reached", json_boolean(!about.unreached));
	json_object_set_new(json, "cpu",
			    event == &ex->reported || about.unreached
				    ? json_null()
				    : json_integer(event_cpu(event)));
	json_object_set_new(json, "in_rcu", json_boolean(event->flags & SECT_IN_RCU));
	json_object_set_new(json, "event", json_integer(event_position(ex->run, event)));
	return json;
}

static void add_lifetime(json_t *json, const struct explanation *ex, const struct sect_event *event)
{
	const struct sect_event *freed = event_release(ex->run, event);

	json_object_set_new(json, "allocated", event_json(ex, event_allocation(ex->run, event)));
	json_object_set_new(json, "freed",
			    event_json(ex, freed && !is_unreached(ex, freed) ? freed : NULL));
}

static json_t *pair_json(const struct explanation *ex, const struct race *race)
{
	g_autofree char *object = race_object(ex, race);
	g_autofree char *lock = race_common_lock(ex, race);

	return json_pack("{so so so so}", "object", json_text(object), "first",
			 event_json(ex, race_first(ex, race)), "second",
			 event_json(ex, race_second(ex, race)), "common_lock", json_text(lock));
}

static json_t *race_json(const struct explanation *ex, const struct race *race)
{
	g_autoptr(GPtrArray) facts = race_facts(ex, race);
	json_t *json = pair_json(ex, race);

	json_object_set_new(json, "confirmed", json_boolean(race->confirmed));
	json_object_set_new(json, "standing", json_text(race_standing(ex, race)));
	json_object_set_new(json, "facts", json_texts(facts));
	json_object_set_new(json, "second_read", event_json(ex, race_second_read(ex, race)));
	add_lifetime(json, ex, race_second(ex, race));
	return json;
}

static json_t *failure_json(const struct explanation *ex)
{
	const struct sect_event *event = failure_event(ex);
	json_t *json = event_json(ex, event);

	if (event && failure_memory(ex))
		add_lifetime(json, ex, failure_memory(ex));
	return json;
}

static json_t *schedule_json(const struct explanation *ex)
{
	json_t *array = json_array();

	for (size_t i = 0; i < ex->run->n_switches; i++) {
		const struct sect_switch *sw = &ex->run->switches[i];

		if (!run_is_preemption(ex->run, sw))
			continue;

		g_autofree char *next = describe_thread(ex->symtab, ex->run, sw->to);
		g_autofree char *text = preemption_sentence(ex, sw);

		json_array_append_new(array,
				      json_pack("{so so so}", "before", event_json(ex, &sw->at),
						"next", json_text(next), "text", json_text(text)));
	}
	return array;
}

static json_t *lock_json(const struct explanation *ex, const struct sect_event *event)
{
	json_t *json = event_json(ex, event);

	if (event && event_is_lock(event)) {
		g_autofree char *lock = describe_lock(ex->symtab, ex->run, event);

		json_object_set_new(json, "lock", json_text(lock));
	}
	return json;
}

static json_t *deadlock_json(const struct explanation *ex)
{
	json_t *array = json_array();

	array_each(struct blocked, link, ex->deadlock) {
		unsigned index = json_array_size(array);
		g_autofree char *text = deadlock_sentence(ex, index);

		json_array_append_new(array,
				      json_pack("{so so so}", "holds",
						lock_json(ex, deadlock_held(ex, index)), "waits",
						lock_json(ex, link->at), "text", json_text(text)));
	}
	return array;
}

static json_t *blocked_json(const struct explanation *ex)
{
	json_t *array = json_array();

	array_each(struct blocked, blocked, ex->blocked) {
		g_autofree char *text = blocked_sentence(ex, blocked);

		json_array_append_new(array,
				      json_pack("{so so so}", "waits", lock_json(ex, blocked->at),
						"holder", lock_json(ex, blocked->holder), "text",
						json_text(text)));
	}
	return array;
}

static json_t *span_json(const struct explanation *ex, const struct span *span)
{
	g_autoptr(GPtrArray) facts = span_facts(ex, span);
	json_t *calls = json_array();

	array_each(struct sect_event, call, span->meanwhile) {
		g_auto(description) about = description_of(ex, call);

		json_array_append_new(calls,
				      json_pack("{so so sb}", "thread", json_text(about.thread),
						"call", json_text(about.call), "logged",
						span_call_is_logged(ex->run, call)));
	}
	return json_pack("{so so so so so}", "parked", event_json(ex, &span->sw->at), "opens",
			 event_json(ex, span->opens), "closes", event_json(ex, span->closes),
			 "meanwhile", calls, "facts", json_texts(facts));
}

static json_t *diagnoses_json(const struct explanation *ex)
{
	json_t *array = json_array();

	array_each(const struct diagnosis, diagnosis, ex->diagnoses) {
		g_autofree char *text = diagnosis_text(ex, diagnosis);
		json_t *events = json_array();

		for (size_t i = 0; i < DIAGNOSIS_EVENTS && diagnosis->events[i]; i++)
			json_array_append_new(events, event_json(ex, diagnosis->events[i]));
		json_array_append_new(array,
				      json_pack("{ss so so}", "kind", diagnosis_name(diagnosis),
						"text", json_text(text), "events", events));
	}
	return array;
}

static json_t *chain_json(const struct explanation *ex)
{
	g_autoptr(GArray) moments = explanation_moments(ex);
	json_t *array = json_array();

	array_each(const struct moment, moment, moments) {
		g_autofree char *text = moment_sentence(ex, moment);

		if (text)
			json_array_append_new(array,
					      json_pack("{so so}", "text", json_text(text), "at",
							event_json(ex, moment->event)));
	}
	return array;
}

json_t *explanation_json(const struct explanation *ex)
{
	json_t *json = json_object(), *races = json_array(), *conflicts = json_array();
	json_t *windows = json_array();
	g_autofree char *diagram = explanation_diagram(ex);

	array_each(struct span, span, ex->spans)
		json_array_append_new(windows, span_json(ex, span));
	array_each(struct race, race, ex->races) {
		if (ex->title)
			json_array_append_new(races, race_json(ex, race));
		else if (json_array_size(conflicts) < MAX_CONFLICTS)
			json_array_append_new(conflicts, pair_json(ex, race));
	}
	json_object_set_new(json, "verdict",
			    json_text(ex->title   ? "failure"
				      : ex->doubt ? "inconclusive"
						  : "clean"));
	json_object_set_new(json, "reason", json_text(ex->doubt));
	json_object_set_new(json, "title", json_text(ex->title));
	json_object_set_new(json, "diagnoses", diagnoses_json(ex));
	json_object_set_new(json, "chain", chain_json(ex));
	json_object_set_new(json, "races", races);
	json_object_set_new(json, "conflicts", conflicts);
	json_object_set_new(json, "deadlock", deadlock_json(ex));
	json_object_set_new(json, "blocked", blocked_json(ex));
	json_object_set_new(json, "windows", windows);
	json_object_set_new(json, "output", output_json(ex->run));
	json_object_set_new(json, "failure", failure_json(ex));
	json_object_set_new(json, "preemptions", json_integer(run_preemptions(ex->run)));
	json_object_set_new(json, "schedule", ex->title ? schedule_json(ex) : json_array());
	json_object_set_new(json, "diagram", json_text(diagram[0] ? diagram : NULL));
	json_object_set_new(json, "runs", json_integer(ex->runs));
	return json;
}
