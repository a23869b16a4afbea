// SPDX-License-Identifier: GPL-2.0-or-later
// Whether a run shows a trace's failure. One race can crash under several titles, and a kernel can
// have another bug, so the title alone does not settle it.
#pragma once

#include "search/search.h"
#include "trace-format/trace.h"

typedef struct failure_test failure_test;
/** @session and @trace must outlive the test. */
struct failure_test *failure_test_new(struct session *session, const struct trace *trace);
void failure_test_free(struct failure_test *test);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(failure_test, failure_test_free)

/**
 * The run with no rules, which is performed once and then adds 1 to *@runs. Only after this can
 * another title count as the same race: a crash that needs no schedule is another bug.
 */
struct sr_error *failure_test_baseline(struct failure_test *test, unsigned *runs,
				       const struct run **ret);

/**
 * The title under which @run shows the trace's failure, as a new string; or NULL. If the trace has
 * no failure, any counts. Performs no run.
 */
char *failure_test_title(struct failure_test *test, const struct run *run);

/** Make a search look for this failure: sets the callbacks of @opts, and their context. */
void failure_test_guide(struct failure_test *test, struct search_opts *opts);

/** The title of the trace's data race, if it has one and @run shows it; else NULL. */
char *trace_data_race_title(struct session *session, const struct trace *trace,
			    const struct run *run);
