// SPDX-License-Identifier: GPL-2.0-or-later
// Enforce a trace's schedule: exactly where that can be done, and else by its anchors.
#pragma once

#include "trace/anchor.h"
#include "trace/capture.h"
#include "replay/same_failure.h"

enum fidelity {
	FIDELITY_EXACT, // every point repeated, as the hash shows
	FIDELITY_ANCHORED, // each switch was found again, and made in its order
	FIDELITY_DIVERGED,
};

/** "exact", "anchored" or "diverged". */
const char *fidelity_name(enum fidelity fidelity);

/** What became of one of the trace's switches. */
struct replay_switch {
	enum anchor_grade grade;
	struct trace_anchor seen; // the place that it was matched to, if any
	bool atomic; // its own place was found, and cannot be preempted on this kernel
	struct sect_rule rule; // its key is 0 if it was lost
	bool made; // the run switched there
	bool followed; // and the recorded thread ran next
};

typedef struct replay {
	struct run *run; // the canonical run of @rules
	GArray *rules; // struct sect_rule, for the session's kernel
	enum verdict verdict; // a failure is the trace's own; any other crash is inconclusive
	char *title; // of whatever failed, a data race included; or NULL
	char *reason; // why it is inconclusive, or NULL
	enum fidelity fidelity;
	char *inexact; // why an exact replay was not possible, or NULL if it was
	GArray *switches; // struct replay_switch, one for each of the trace's
	// The first divergence; NULL if there was none. @diverged_at counts switches from 0, and is
	// their number if all were made, and yet the run was another.
	char *expected, *seen;
	unsigned diverged_at;
	bool searched; // the anchors did not give the failure, so their neighbourhood was searched
	unsigned runs; // all that it took, probes included
	struct failure_test *test; // for further runs in the same session
	GStringChunk *strings;
} replay;
void replay_free(struct replay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(replay, replay_free)

/**
 * Perform the canonical run of @trace in @session, whose program is the trace's. Sets the scope.
 * Where the anchors do not bring the trace's failure back, a bounded search around them follows.
 * session_confirm(session, (*ret)->rules) repeats the run. @session and @trace must outlive *@ret.
 */
struct sr_error *replay_trace(struct session *session, const struct trace *trace,
			      struct replay **ret);

/** As replay_trace(), with no search. */
struct sr_error *replay_schedule(struct session *session, const struct trace *trace,
				 struct replay **ret);

/** Add the functions of the trace's switches and race, as @replay found them, to @targets. */
void replay_add_targets(const struct replay *replay, const struct trace *trace, GArray *targets);

/** An SR_ERR_INCONCLUSIVE that says what happened instead, unless the trace's failure showed. */
struct sr_error *replay_require_failure(const struct replay *replay);

/** Lines for people on the fidelity and, if there was one, the divergence. Not yet escaped. */
char *replay_describe(const struct replay *replay);

struct replay_tally {
	unsigned runs, failures;
	unsigned repeated; // had the hash of the replay's own run
};

/**
 * Repeat the canonical run of @replay, in all of the session's guests, until there are @runs with
 * its own. A run that is not the same makes @replay diverged. Ctrl-C ends this with what it has.
 */
struct sr_error *replay_repeat(struct session *session, struct replay *replay, unsigned runs,
			       struct replay_tally *ret);
