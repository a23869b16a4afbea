// SPDX-License-Identifier: GPL-2.0-or-later
// One race can show under several titles, and some of them take more preemptions than others.
#include "analysis/describe.h"
#include "blame/blame.h"
#include "minimize/minimize.h"
#include "search/search.h"
#include "util/interrupt.h"

#define SEARCH_RUNS 40

// What each confirmed race of @run is on, most to blame first.
static struct sr_error *blamed_objects(struct session *session, const struct run *run,
				       const GArray *rules, GPtrArray *objects, unsigned *runs)
{
	g_autoptr(GArray) races = NULL;

	SR_TRY(blame_races(session, run, rules, &races, runs));
	array_each(struct race, race, races)
		if (race->confirmed)
			g_ptr_array_add(objects,
					describe_shared(session->symtab, run,
							&run->events[race->first],
							&run->events[race->second])
						?: race_identity(session->symtab, run, race));
	return NULL;
}

struct sr_error *minimize_across_titles(struct session *session, struct run **run, GArray **rules,
					unsigned *runs)
{
	if (run_preemptions(*run) < 2 || !(*run)->report)
		return NULL;

	const struct search_opts opts = {
		.max_runs = SEARCH_RUNS,
		.keep_scope = true,
		.conflicts_only = true,
		.limit_preemptions = true,
		.max_preemptions = 1,
		.skip_last_run = true,
	};
	g_autoptr(search_result) other = NULL;
	g_autoptr(GPtrArray) ours = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) theirs = g_ptr_array_new_with_free_func(g_free);

	SR_TRY(search_schedules(session, &opts, &other));
	SR_TRY(interrupt_check());
	*runs += other->runs;
	if (other->verdict != VERDICT_FAILURE || !other->run->fresh)
		return NULL;
	SR_TRY(minimize_schedule(session, &other->run, &other->rules, runs));
	SR_TRY(blamed_objects(session, other->run, other->rules, theirs, runs));
	SR_TRY(blamed_objects(session, *run, *rules, ours, runs));
	if (!theirs->len ||
	    !g_ptr_array_find_with_equal_func(ours, theirs->pdata[0], g_str_equal, NULL))
		return NULL;
	run_unref(*run);
	g_array_unref(*rules);
	*run = g_steal_pointer(&other->run);
	*rules = g_steal_pointer(&other->rules);
	return NULL;
}
