// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/same_failure.h"

#include "report/report.h"
#include "trace/anchor.h"
#include "analysis/data_race.h"
#include "analysis/window.h"

// So many frames at the top of each stack say where a crash is; the rest is the way there.
#define TELLING_FRAMES 2

struct failure_test {
	struct session *session;
	const struct trace *trace;
	struct report *recorded; // or NULL
	struct run *baseline; // or NULL
};

struct failure_test *failure_test_new(struct session *session, const struct trace *trace)
{
	struct failure_test *test = g_new0(struct failure_test, 1);
	const char *text = trace->outcome.report;

	test->session = session;
	test->trace = trace;
	if (text)
		report_parse(text, strlen(text), &test->recorded);
	return test;
}

void failure_test_free(struct failure_test *test)
{
	if (!test)
		return;
	g_clear_pointer(&test->recorded, report_free);
	g_clear_pointer(&test->baseline, run_unref);
	g_free(test);
}

struct sr_error *failure_test_baseline(struct failure_test *test, unsigned *runs,
				       const struct run **ret)
{
	if (!test->baseline) {
		SR_TRY(session_try(test->session, NULL, &test->baseline));
		++*runs;
	}
	if (ret)
		*ret = test->baseline;
	return NULL;
}

static bool has_title(const struct run *run, const char *title)
{
	return streq(run->title, title) ||
	       (run->report && report_matches_title(run->report, title));
}

static bool same_title(const struct trace_outcome *outcome, const struct run *run)
{
	ptr_array_each(const char, title, outcome->alternates)
		if (has_title(run, title))
			return true;
	return has_title(run, outcome->title);
}

// Inlined frames are passed over, since a report that is not symbolised lacks them.
static GHashTable *telling_functions(const struct report *report)
{
	GHashTable *functions = g_hash_table_new(g_str_hash, g_str_equal);

	array_each(const struct report_stack, stack, report->stacks) {
		unsigned taken = 0;

		array_each(const struct report_frame, frame, stack->frames) {
			if (frame->inlined || report_is_helper(frame->function) ||
			    strstr(frame->function, "sys_") || strstr(frame->function, "syscall"))
				continue;
			if (taken++ < TELLING_FRAMES)
				g_hash_table_add(functions, frame->function);
		}
	}
	return functions;
}

static gboolean is_in(void *function, void *unused, void *functions)
{
	return g_hash_table_contains(functions, function);
}

static bool crashes_overlap(const struct report *a, const struct report *b)
{
	g_autoptr(GHashTable) in_a = telling_functions(a);
	g_autoptr(GHashTable) in_b = telling_functions(b);

	return g_hash_table_find(in_a, is_in, in_b);
}

// A bad patch adds deadlocks and warnings in the very code of the race. Only the kinds of crash
// that corrupt memory stand for one another.
static bool is_corruption(const struct report *report)
{
	return report->kind == REPORT_KASAN || report->kind == REPORT_OOPS ||
	       report->kind == REPORT_BUG || strstr(report->title, "refcount") ||
	       strstr(report->title, "list");
}

static bool kinds_agree(const struct report *a, const struct report *b)
{
	return a->kind == b->kind || (is_corruption(a) && is_corruption(b));
}

// Whether @access came while the call of @other stood preempted, after it had touched those bytes.
static bool cuts_in(const struct run *run, const struct sect_event *access,
		    const struct sect_event *other)
{
	size_t at = (size_t)(access - run->events);
	bool touched = false;

	for (size_t i = 0; i < at; i++)
		touched |= run->events[i].call == other->call &&
			   events_conflict(&run->events[i], access);
	for (const struct sect_switch *sw = run->switches; sw < run->switches + run->n_switches;
	     sw++)
		if (sw->at.call == other->call && run_is_preemption(run, sw) && sw->index <= at &&
		    at < thread_next_event(run, other->thread, sw->index))
			return touched;
	return false;
}

// In the recorded order, or with the threads' parts exchanged.
static bool race_happened(struct failure_test *test, const struct run *run)
{
	g_autoptr(anchor_index) index = anchor_index_new(test->session->symtab, run);
	const struct sect_event *first, *second;

	if (!anchor_find_race(index, test->trace->race, &first, &second) ||
	    MAX(first, second) > run->events + run->failed_at)
		return false;
	return first < second || cuts_in(run, first, second) || cuts_in(run, second, first);
}

static bool same_race(struct failure_test *test, const struct run *run)
{
	if (!test->baseline || run_same_title(test->baseline, run) || !run->report)
		return false;
	if (test->recorded && !kinds_agree(test->recorded, run->report))
		return false;
	return (test->recorded && crashes_overlap(test->recorded, run->report)) ||
	       (is_corruption(run->report) && race_happened(test, run));
}

char *trace_data_race_title(struct session *session, const struct trace *trace,
			    const struct run *run)
{
	if (!(trace->outcome.flags & TRACE_DATA_RACE))
		return NULL;

	g_autoptr(GArray) races = data_races_find(session->symtab, run);
	g_autoptr(anchor_index) index = anchor_index_new(session->symtab, run);
	const struct sect_event *a = NULL, *b = NULL;
	// A renamed function changes the title, but not the accesses.
	bool found = races->len && anchor_find_race(index, trace->race, &a, &b);

	array_each(const struct race, race, races) {
		g_autofree char *title = data_race_title(session->symtab, run, race);

		if (streq(title, trace->outcome.title) ||
		    (found && MIN(a, b) == &run->events[MIN(race->first, race->second)] &&
		     MAX(a, b) == &run->events[MAX(race->first, race->second)]))
			return g_steal_pointer(&title);
	}
	return NULL;
}

char *failure_test_title(struct failure_test *test, const struct run *run)
{
	const struct trace_outcome *outcome = &test->trace->outcome;

	if (outcome->flags & TRACE_DATA_RACE)
		return trace_data_race_title(test->session, test->trace, run);
	if (run->title && (!outcome->title || same_title(outcome, run) || same_race(test, run)))
		return g_strdup(run->title);
	return NULL;
}

static bool accept_run(void *context, const struct run *run)
{
	g_autofree char *title = failure_test_title(context, run);

	return title;
}

static void observe_run(void *context, const struct run *run, char **title)
{
	*title = failure_test_title(context, run);
}

void failure_test_guide(struct failure_test *test, struct search_opts *opts)
{
	opts->accept = accept_run;
	opts->observe = observe_run;
	opts->context = test;
}
