// SPDX-License-Identifier: GPL-2.0-or-later
#include "blame/explanation.h"

#include "analysis/conflict.h"
#include "analysis/lockset.h"
#include "analysis/marking.h"
#include "analysis/subject.h"
#include "report/report.h"
#include "blame/unreached.h"

static int compare_conflicts(const void *pa, const void *pb)
{
	const struct conflict *a = pa, *b = pb;

	return (int)(a->flags & CONFLICT_COMMON_LOCK) - (int)(b->flags & CONFLICT_COMMON_LOCK);
}

// One conflict for each pair of places in the code, those that no lock orders first.
static GArray *distinct_conflicts(struct symtab *st, const struct run *run)
{
	g_autoptr(GArray) conflicts = conflicts_find(run, &(struct conflict_opts){});
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GArray *races = g_array_new(false, false, sizeof(struct race));

	g_array_sort(conflicts, compare_conflicts);
	array_each(struct conflict, conflict, conflicts) {
		struct race race = { conflict->first, conflict->second };

		if (access_is_machinery(st, &run->events[race.second]))
			continue;

		g_autofree char *a = describe_place(st, run, &run->events[race.first]);
		g_autofree char *b = describe_place(st, run, &run->events[race.second]);
		bool in_order = strcmp(a, b) <= 0;

		if (g_hash_table_add(seen,
				     g_strjoin(" ", in_order ? a : b, in_order ? b : a, NULL)))
			g_array_append_val(races, race);
	}
	return races;
}

// Whether events @a and @b are made under one call into a library.
static bool is_one_operation(struct symtab *st, const struct run *run, uint32_t a, uint32_t b)
{
	const struct sect_event *one = &run->events[a], *other = &run->events[b];

	return one->call == other->call && event_is_in_container(st, run, one) &&
	       event_is_in_container(st, run, other) &&
	       frames_are_same(subject_frame(st, run, one), subject_frame(st, run, other));
}

// A look-up meets a removal at each level of a tree, which to the callers is one race.
static void merge_operations(struct symtab *st, const struct run *run, GArray *races)
{
	for (unsigned i = races->len; i-- > 1;) {
		const struct race *all = (void *)races->data;

		for (unsigned j = 0; j < i; j++) {
			if (is_one_operation(st, run, all[i].first, all[j].first) &&
			    is_one_operation(st, run, all[i].second, all[j].second)) {
				g_array_remove_index(races, i);
				break;
			}
		}
	}
}

struct sr_error *explanation_create(struct session *session, struct run *logged,
				    const GArray *rules, struct explanation **ret)
{
	g_autoptr(GArray) races = NULL;
	g_autoptr(run) whole = NULL;
	unsigned runs = 0;

	SR_TRY(run_add_unreached(session, logged, rules, &whole, &runs));
	if (whole->title) {
		SR_TRY(blame_races(session, whole, rules, &races, &runs));
		merge_operations(session->symtab, whole, races);
	} else {
		races = distinct_conflicts(session->symtab, whole);
	}

	g_autoptr(explanation) ex = explanation_new(session->symtab, whole, whole->title, races);

	if (whole->title && !ex->deadlock->len &&
	    !(races->len && g_array_index(races, struct race, 0).confirmed)) {
		GArray *spans;

		SR_TRY(spans_find(session, whole, rules, &spans, &runs));
		g_array_unref(ex->spans);
		ex->spans = spans;
	}
	ex->n_happened = logged->n_events;
	ex->runs = runs;
	*ret = g_steal_pointer(&ex);
	return NULL;
}

const struct race *explanation_logged_race(const struct explanation *ex)
{
	array_each(struct race, race, ex->races) {
		if (race->second < ex->n_happened)
			return race;
	}
	return NULL;
}

// Lockdep reports a deadlock as it is about to happen, but also many that do not.
static bool hangs(const struct run *run)
{
	bool timed_out = run->end == SECT_END_TIME_BUDGET && run->wait_status;

	if (!run->report)
		return timed_out;
	return run->report->kind == REPORT_HANG ||
	       (run->report->kind == REPORT_LOCKDEP && timed_out);
}

struct explanation *explanation_new(struct symtab *st, struct run *run, const char *title,
				    GArray *races)
{
	struct explanation *ex = g_new0(struct explanation, 1);

	ex->symtab = st;
	ex->run = run_ref(run);
	ex->n_happened = run->n_events;
	ex->title = g_strdup(title);
	ex->races = g_array_ref(races);
	ex->locks = locksets_create(run);
	ex->diagnoses = diagnose(st, run, ex->locks, races);
	ex->blocked = hangs(run) ? blocked_find(run, ex->locks)
				 : g_array_new(false, false, sizeof(struct blocked));
	ex->deadlock = blocked_cycle(run, ex->locks, ex->blocked);
	ex->spans = g_array_new(false, false, sizeof(struct span));
	ex->reported = (struct sect_event){
		.addr = run->report && run->report->access.has_address ? run->report->access.address
								       : 0,
		.call = SECT_NO_CALL,
		.thread = SECT_NO_THREAD,
		.kind = SECT_REPORT,
	};
	return ex;
}

void explanation_free(struct explanation *ex)
{
	if (!ex)
		return;
	locksets_destroy(ex->locks);
	g_array_unref(ex->races);
	g_array_unref(ex->diagnoses);
	g_array_unref(ex->deadlock);
	g_array_unref(ex->blocked);
	g_array_unref(ex->spans);
	run_unref(ex->run);
	g_free(ex->title);
	g_free(ex->doubt);
	g_free(ex);
}
