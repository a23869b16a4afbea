// SPDX-License-Identifier: GPL-2.0-or-later
// The run as lanes over time: for Perfetto, and for our own page. Time is counted in events, since
// the log has no clock for each, and a wait for a timer would dwarf the race.
#include "render/render.h"
#include "render/description.h"
#include "util/assets.h"

#define SOURCE_CONTEXT_LINES 6
#define PAGE_ASSET "sect-replay/render/page.html"
#define PAGE_PLACEHOLDER "@DATA@"

static const char *const switch_reasons[SECT_SWITCH_REASONS] = {
	[SECT_SWITCH_PREEMPT] = "preempted",
	[SECT_SWITCH_BLOCK] = "blocks",
	[SECT_SWITCH_EXIT] = "ends",
	[SECT_SWITCH_BUDGET] = "yields",
	[SECT_SWITCH_NATIVE] = "preempted by the kernel",
};

// The end of the events from @begin on that one thread makes within one call.
static size_t stretch_end(const struct explanation *ex, size_t begin)
{
	const struct run *run = ex->run;
	size_t end = begin;

	while (end < ex->n_happened && run->events[end].thread == run->events[begin].thread &&
	       run->events[end].call == run->events[begin].call)
		end++;
	return end;
}

static json_t *add_record(json_t *records, const char *phase, const char *category,
			  const char *name, unsigned thread, size_t time)
{
	json_t *record =
		json_pack("{ss ss so si si sI}", "ph", phase, "cat", category, "name",
			  json_text(name), "pid", 1, "tid", thread + 1, "ts", (json_int_t)time);

	json_array_append_new(records, record);
	return record;
}

static void add_lane(const struct explanation *ex, json_t *records, unsigned thread)
{
	g_autofree char *label = thread_label(ex, thread);

	json_object_set_new(add_record(records, "M", "__metadata", "thread_name", thread, 0),
			    "args", json_pack("{so}", "name", json_text(label)));
}

static void add_stretches(const struct explanation *ex, json_t *records)
{
	const struct run *run = ex->run;
	g_autofree bool *named = g_new0(bool, run->n_threads);

	for (size_t begin = 0, end; begin < ex->n_happened; begin = end) {
		const struct sect_event *event = &run->events[begin];
		g_autofree char *call = describe_call(ex->symtab, run, event->call);

		end = stretch_end(ex, begin);
		if (!named[event->thread])
			add_lane(ex, records, event->thread);
		named[event->thread] = true;
		json_object_set_new(
			add_record(records, "X", "call", call ?: "no call", event->thread, begin),
			"dur", json_integer(end - begin));
	}
}

static json_t *add_instant(json_t *records, const char *category, const char *name, unsigned thread,
			   size_t time, json_t *details)
{
	json_t *record = add_record(records, "i", category, name, thread, time);

	json_object_set_new(record, "s", json_string("t"));
	json_object_set_new(record, "args", details);
	return record;
}

static void add_switches(const struct explanation *ex, json_t *records)
{
	for (size_t i = 0; i < ex->run->n_switches; i++) {
		const struct sect_switch *sw = &ex->run->switches[i];

		if (sw->at.thread == SECT_NO_THREAD)
			continue;
		add_instant(records, "switch", switch_reasons[sw->reason], sw->at.thread, sw->index,
			    sw->to == SECT_NO_THREAD ? json_object()
						     : json_pack("{si}", "next_tid", sw->to + 1));
	}
}

static char *moment_name(const struct explanation *ex, const struct moment *moment)
{
	switch (moment->kind) {
	case MOMENT_RACE:
		return g_strdup_printf("race %u: %s", moment->race,
				       is_unreached(ex, moment->event)
					       ? "not reached"
					       : describe_kind(moment->event));
	case MOMENT_SYNC:
		return sync_deed(ex, moment->event);
	case MOMENT_PREEMPTION:
		return g_strdup("preemption");
	case MOMENT_FAULT:
		return g_strdup("failure");
	case MOMENT_AGAIN:
		return g_strdup("second read");
	case MOMENT_WAIT:
		return g_strdup("waits");
	case MOMENT_OPENS:
		return g_strdup("window opens");
	case MOMENT_CLOSES:
		return g_strdup("window closes");
	default:
		return g_strdup(describe_kind(moment->event));
	}
}

static void add_moments(const struct explanation *ex, const GArray *moments, json_t *records)
{
	static const char *const categories[] = {
		[MOMENT_RACE] = "race",     [MOMENT_LOCK] = "lock",
		[MOMENT_FREE] = "free",     [MOMENT_PREEMPTION] = "preemption",
		[MOMENT_FAULT] = "failure", [MOMENT_AGAIN] = "read",
		[MOMENT_WAIT] = "wait",     [MOMENT_OPENS] = "window",
		[MOMENT_CLOSES] = "window", [MOMENT_CAUSE] = "cause",
		[MOMENT_SYNC] = "sync",
	};

	array_each(struct moment, moment, moments) {
		// The lanes have every call already.
		if (moment->kind == MOMENT_MEANWHILE)
			continue;

		g_autofree char *name = moment_name(ex, moment);

		add_instant(records, categories[moment->kind], name, moment->event->thread,
			    moment->position, event_json(ex, moment->event));
	}
}

static void add_arrows(const struct explanation *ex, const GArray *moments, json_t *records)
{
	unsigned drawn = 0;

	array_each(struct moment, moment, moments)
		drawn = MAX(drawn, MAX(moment->race, moment->second_race));
	for (unsigned i = 0; i < drawn; i++) {
		const struct race *race = &g_array_index(ex->races, struct race, i);
		const struct sect_event *sides[] = { race_first(ex, race), race_second(ex, race) };
		g_autofree char *object = race_object(ex, race);

		for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
			json_t *record = add_record(records, side ? "f" : "s", "arrow",
						    object ?: "race", sides[side]->thread,
						    event_position(ex->run, sides[side]));

			json_object_set_new(record, "id", json_integer(i + 1));
			json_object_set_new(record, "bp", json_string("e"));
		}
	}
}

json_t *explanation_perfetto(const struct explanation *ex)
{
	g_autoptr(GArray) moments = explanation_moments(ex);
	json_t *records = json_array();

	add_stretches(ex, records);
	if (failure_event(ex) == &ex->reported && !failure_is_told_by_waits(ex))
		add_lane(ex, records, SECT_NO_THREAD);
	add_switches(ex, records);
	add_moments(ex, moments, records);
	add_arrows(ex, moments, records);
	return json_pack("{so s{so ss}}", "traceEvents", records, "otherData", "title",
			 json_text(ex->title), "time",
			 "one microsecond stands for one logged event");
}

static void add_excerpt(struct symtab *st, json_t *sources, const char *file, unsigned line)
{
	json_t *lines = json_object_get(sources, file);

	if (!lines) {
		lines = json_object();
		json_object_set_new(sources, file, lines);
	}
	for (unsigned at = MAX(line, SOURCE_CONTEXT_LINES + 1) - SOURCE_CONTEXT_LINES;
	     at <= line + SOURCE_CONTEXT_LINES; at++) {
		const char *text = symtab_source_line(st, file, at);
		g_autofree char *number = g_strdup_printf("%u", at);

		if (text)
			json_object_set_new(lines, number, json_text(text));
	}
}

// The lines around each place that @json mentions, by file and line number.
static void add_sources(struct symtab *st, json_t *json, json_t *sources)
{
	const char *file = json_string_value(json_object_get(json, "file")), *key;
	json_int_t line = json_integer_value(json_object_get(json, "line"));
	json_t *child;
	size_t index;

	if (file && line)
		add_excerpt(st, sources, file, line);
	json_object_foreach(json, key, child)
		add_sources(st, child, sources);
	json_array_foreach(json, index, child)
		add_sources(st, child, sources);
}

char *explanation_html(const struct explanation *ex)
{
	g_autoptr(json_t) data = json_pack("{so so}", "explanation", explanation_json(ex),
					   "timeline", explanation_perfetto(ex));
	json_t *sources = json_object();

	add_sources(ex->symtab, data, sources);
	json_object_set_new(data, "sources", sources);

	g_autofree char *dump = json_dumps(data, JSON_COMPACT | JSON_ENSURE_ASCII);
	g_autoptr(GString) safe = g_string_new(dump);
	GString *page = g_string_new(asset_get(PAGE_ASSET)->data);

	// Only "<" can end the script element that holds the data. The page shows it all as text.
	g_string_replace(safe, "<", "\\u003c", 0);
	g_string_replace(page, PAGE_PLACEHOLDER, safe->str, 1);
	return g_string_free(page, false);
}
