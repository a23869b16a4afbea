// SPDX-License-Identifier: GPL-2.0-or-later
// Search a program's schedules for a failure, and say what the search does and does not show.
#pragma once

#include "search/target.h"
#include "run/session.h"

struct coverage;

enum verdict {
	VERDICT_CLEAN,
	VERDICT_FAILURE,
	VERDICT_INCONCLUSIVE,
};

/** "clean", "failure" or "inconclusive". */
const char *verdict_name(enum verdict verdict);

/** By enum sect_policy, and ending in NULL. */
extern const char *const policy_names[];

struct search_opts {
	enum sect_policy policy; // SECT_POLICY_RULES is the conflict search
	uint64_t seed;
	unsigned max_runs, max_seconds; // with neither, a default budget
	bool keep_scope; // use the session's scope, and do not probe the program for one
	bool conflicts_only; // end once the conflicts are used up, rather than widen
	bool keep_going; // count failures, rather than stop at the first
	unsigned bound; // the preemptions that must be exhausted for a clean verdict; 0 for one
	bool two_cpus; // freeze a CPU where a conflict calls for that
	bool draws_on_two; // with @two_cpus, a random policy has both CPUs in every run
	bool resumable; // keep the state of a search that ends unfinished
	bool resume; // and go on from such a state
	bool limit_preemptions; // try no schedule with more than:
	unsigned max_preemptions;
	unsigned scope_flags; // SECT_SCOPE_WIDE, SECT_SCOPE_MARKED and RUN_FAIL_ON_*, for the scope
			      // that is found
	bool skip_last_run; // without a failure, the result's run need not be canonical
	bool quiet; // no status line
	const GArray *targets; // or NULL
	const GArray *around; // struct sect_rule: try this schedule and its neighbours first
	const char *title; // accept only this title, or one with it as an alternate

	/** Whether a failed run is the failure sought. NULL accepts any. */
	bool (*accept)(void *context, const struct run *run);
	/**
	 * Sees each run that did not fail. It may set @title to a new string, which makes the run
	 * a failure of that title; it then sees the canonical run too, and must say the same.
	 */
	void (*observe)(void *context, const struct run *run, char **title);
	void *context;
};

typedef struct search_result {
	enum verdict verdict;
	char *reason; // why it is inconclusive, and the remedy
	// The canonical run of the failure, or else of the last schedule. If a failure did not
	// repeat from the snapshot, this is the run that failed, and its @fresh is false.
	struct run *run; // NULL only if Ctrl-C or the time budget came before any run ended
	GArray *rules; // what was enforced in @run
	unsigned runs, failures;
	unsigned first_failure; // the number of the run that first failed, or 0
	bool exhausted; // no schedule with at most @bound preemptions can show anything new
	unsigned bound;
	unsigned waiting,
		dropped; // schedules that it would still take, and those there was no room for
	unsigned earlier_runs; // of the searches that this one resumed
	bool can_resume;
	bool interrupted;
	double seconds;
	GPtrArray *other_titles; // failures that were seen, and not accepted
	struct coverage *coverage; // see analysis/coverage.h
} search_result;
void search_result_free(struct search_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(search_result, search_result_free)

/** Sets the session's scope. Ctrl-C ends the search with what it has, and stays pending. */
struct sr_error *search_schedules(struct session *session, const struct search_opts *opts,
				  struct search_result **ret);
