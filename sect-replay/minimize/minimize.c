// SPDX-License-Identifier: GPL-2.0-or-later
// First drop rules, by delta debugging. That can leave a few switches which only need each other,
// so then ask the conflict search for the same failure with fewer preemptions.
#include "minimize/minimize.h"

#include "analysis/data_race.h"
#include "minimize/first_use.h"
#include "search/search.h"
#include "util/interrupt.h"
#include "util/term.h"

#define MAX_DROP_RUNS 600
#define SEARCH_RUNS_A_PREEMPTION 100
#define ONE_CPU_RUNS 48
#define MAX_SEARCHED_PREEMPTIONS 2

struct minimizer {
	struct session *session;
	struct run **run;
	GArray **rules;
	unsigned *runs, budget;
	struct sought_race data_race; // if that is what the failure is
};

// A data race's title comes from the oracle, and the runner knows nothing of it.
static void look_for_data_race(void *context, const struct run *run, char **title)
{
	data_race_observe_sought(&((struct minimizer *)context)->data_race, run, title);
}

static bool fails_alike(void *context, const struct run *run)
{
	return run_same_title(*((const struct minimizer *)context)->run, run);
}

static void adopt(struct minimizer *m, struct run *run, GArray *rules)
{
	run_unref(*m->run);
	g_array_unref(*m->rules);
	*m->run = run_ref(run);
	*m->rules = g_array_ref(rules);
}

// Keep @rules if their canonical run fails alike. A failure spends its guest, so after one the
// next run is clean anyway, and needs no confirming.
static struct sr_error *attempt(struct minimizer *m, GArray *rules, bool *kept)
{
	g_autoptr(run) tried = NULL;

	++*m->runs;
	m->budget -= !!m->budget;
	term_progress("minimising: %u switch%s left", (*m->rules)->len,
		      (*m->rules)->len == 1 ? "" : "es");
	SR_TRY(session_try(m->session, rules, &tried));
	look_for_data_race(m, tried, &tried->title);
	if (fails_alike(m, tried) && !tried->fresh) {
		g_clear_pointer(&tried, run_unref);
		SR_TRY(session_confirm(m->session, rules, &tried));
		look_for_data_race(m, tried, &tried->title);
	}
	*kept = fails_alike(m, tried) && run_preemptions(tried) <= run_preemptions(*m->run);
	if (*kept)
		adopt(m, tried, rules);
	return NULL;
}

// Rules that the run never came to.
static struct sr_error *drop_unused(struct minimizer *m)
{
	g_autoptr(GArray) used = run_schedule(*m->run);
	bool kept;

	return used->len < (*m->rules)->len ? attempt(m, used, &kept) : NULL;
}

static struct sr_error *drop_chunks(struct minimizer *m, unsigned size, bool *dropped)
{
	// From the end, where a drop leaves all that comes before it as it was.
	for (unsigned end = (*m->rules)->len; end && m->budget;) {
		unsigned start = end > size ? end - size : 0;
		g_autoptr(GArray) rest =
			g_array_remove_range(g_array_copy(*m->rules), start, end - start);
		bool kept;

		SR_TRY(attempt(m, rest, &kept));
		*dropped |= kept;
		end = start;
	}
	return NULL;
}

static struct sr_error *drop_rules(struct minimizer *m)
{
	SR_TRY(drop_unused(m));
	for (unsigned size = ((*m->rules)->len + 1) / 2; size && m->budget;) {
		bool dropped = false;

		SR_TRY(drop_chunks(m, size, &dropped));
		size = size > 1 ? MIN((size + 1) / 2, (*m->rules)->len)
				: dropped && (*m->rules)->len;
	}
	return drop_unused(m);
}

static struct sr_error *drop_holds(struct minimizer *m)
{
	for (unsigned i = 0; i < (*m->rules)->len; i++) {
		g_autoptr(GArray) rules = g_array_copy(*m->rules);
		struct sect_rule *rule = &g_array_index(rules, struct sect_rule, i);
		bool kept;

		if (!rule->hold_ms)
			continue;
		rule->hold_ms = 0;
		SR_TRY(attempt(m, rules, &kept));
	}
	return NULL;
}

static struct sr_error *park_at_first_use(struct minimizer *m)
{
	g_autoptr(GPtrArray) earlier = first_use_schedules(*m->run, *m->rules);
	bool kept = false;

	for (unsigned i = 0; i < earlier->len && !kept; i++)
		SR_TRY(attempt(m, earlier->pdata[i], &kept));
	return NULL;
}

// Take a schedule with at most @limit preemptions that fails alike, if the search finds one.
static struct sr_error *search_within(struct minimizer *m, unsigned limit, unsigned max_runs,
				      bool *found)
{
	const struct search_opts opts = {
		.max_runs = max_runs,
		.keep_scope = true,
		.conflicts_only = true,
		.limit_preemptions = true,
		.max_preemptions = limit,
		.skip_last_run = true,
		.accept = fails_alike,
		.observe = m->data_race.title ? look_for_data_race : NULL,
		.context = m,
	};
	g_autoptr(search_result) result = NULL;

	SR_TRY(search_schedules(m->session, &opts, &result));
	*m->runs += result->runs;
	*found = result->verdict == VERDICT_FAILURE && result->run->fresh &&
		 run_preemptions(result->run) <= limit;
	if (*found)
		adopt(m, result->run, result->rules);
	return interrupt_check();
}

static struct sr_error *search_for_fewer(struct minimizer *m, bool *found)
{
	unsigned limit = MIN(run_preemptions(*m->run) - 1, MAX_SEARCHED_PREEMPTIONS);

	return search_within(m, limit, 16 + limit * limit * SEARCH_RUNS_A_PREEMPTION, found);
}

static struct sr_error *search_on_one_cpu(struct minimizer *m)
{
	const struct sect_scope scope = m->session->scope;
	bool found = false;

	if (!(scope.flags & SECT_SCOPE_TWO_CPUS))
		return NULL;
	m->session->scope.flags &= ~SECT_SCOPE_TWO_CPUS;

	struct sr_error *err = search_within(m, MAX_SEARCHED_PREEMPTIONS, ONE_CPU_RUNS, &found);

	if (!found)
		m->session->scope = scope;
	return err;
}

struct sr_error *minimize_schedule(struct session *session, struct run **run, GArray **rules,
				   unsigned *runs)
{
	g_autofree char *title = g_strdup((*run)->title);
	bool is_data_race = !(*run)->report && g_str_has_prefix(title, DATA_RACE_TITLE);
	struct minimizer m = { session,       run,
			       rules,         runs,
			       MAX_DROP_RUNS, { session->symtab, is_data_race ? title : NULL } };
	bool found = true;

	SR_TRY(search_on_one_cpu(&m));
	while (found) {
		SR_TRY(drop_rules(&m));
		found = false;
		if (run_preemptions(*run))
			SR_TRY(search_for_fewer(&m, &found));
		m.budget = MAX_DROP_RUNS;
	}
	SR_TRY(drop_holds(&m));
	return park_at_first_use(&m);
}
