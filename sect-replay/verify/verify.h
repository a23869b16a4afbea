// SPDX-License-Identifier: GPL-2.0-or-later
// Is a trace's race gone on another kernel? "Fixed" needs evidence, and not only a quiet search.
#pragma once

#include "replay/replay.h"

/** What the control run showed. It holds no guest, so it serves for any number of kernels. */
typedef struct verify_control {
	// The trace as it failed on the control kernel: minimal, and with its race if one was
	// found.
	struct trace *trace;
	struct run *run; // that trace's
	GArray *windows; // struct race_window, one for each preemption; see verify/race_window.h
	GArray *nestings; // struct nesting, if it is a deadlock; see verify/lock_order.h
	char *callback; // if one outlives its object, as describe_callback() names it; else NULL
	unsigned runs;
} verify_control;

/** SR_ERR_INCONCLUSIVE unless @trace's failure shows in @session, on a kernel with the bug. */
struct sr_error *verify_control_run(struct session *session, const struct trace *trace,
				    struct verify_control **ret);
void verify_control_free(struct verify_control *control);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(verify_control, verify_control_free)

enum verify_outcome {
	VERIFY_FIXED,
	VERIFY_STILL_FAILS,
	VERIFY_OTHER_CRASH,
	VERIFY_CANNOT_TELL,
};

/** "fixed", "still-fails", "other-crash" or "cannot-tell". */
const char *verify_outcome_name(enum verify_outcome outcome);

struct kernel;
/**
 * A new array for struct verify_opts, of the lines of @after that differ from @before. Where they
 * are too many to aim at, only those in the files of @control's race.
 */
struct sr_error *verify_changed_lines(const struct verify_control *control,
				      const struct kernel *before, const struct kernel *after,
				      GArray **ret);

struct verify_opts {
	const GArray *targets; // struct target: the lines that changed; or NULL
	unsigned max_runs; // of the search; 0 for the default
};

typedef struct verify_result {
	enum verify_outcome outcome;
	enum verdict verdict; // clean only if fixed, and a failure only if it still fails
	// Of a fix: "lock", "wait", "gone" (the access is) or "harmless" (the order is). Else NULL.
	const char *evidence;
	char *reason; // a sentence for people; never NULL
	char *title; // of the crash, or NULL
	struct replay *replay; // of the schedule on this kernel
	struct run *run; // the canonical run of the crash, or else of the schedule
	GArray *rules; // of @run
	unsigned runs, failures;
} verify_result;
void verify_result_free(struct verify_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(verify_result, verify_result_free)

/** Judge the kernel of @session, whose program is the trace's. This is also bisect's judge. */
struct sr_error *verify_kernel(struct session *session, const struct verify_control *control,
			       const struct verify_opts *opts, struct verify_result **ret);
