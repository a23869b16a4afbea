// SPDX-License-Identifier: GPL-2.0-or-later
// From a trace's path and the user's options to a session that can replay it.
#pragma once

#include "cli/kernel_opts.h"
#include "trace/capture.h"

/**
 * Declare as `g_auto(trace_opts) opts = { 0 };`, and give struct args_spec both
 * kernel_opts_entries(&opts.kernel) and trace_opts_entries(&opts).
 */
typedef struct trace_opts {
	struct kernel_opts kernel;
	// Inputs that were too large for the trace to hold, named again as they were for `record`.
	char **files, **disks;
	char *rootfs;
	int jobs; // 0 for one guest a core; a command that runs one guest only sets 1
	GOptionEntry entries[5];
} trace_opts;
void trace_opts_clear(struct trace_opts *opts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trace_opts, trace_opts_clear)

/** --file, --disk, --rootfs and -j. They live as long as @opts does. */
const GOptionEntry *trace_opts_entries(struct trace_opts *opts);

/** Load the trace, and make a session on the kernel that the options or else the trace name. */
struct sr_error *trace_open(const char *path, const struct trace_opts *opts,
			    struct trace **trace_ret, struct session **session_ret);

// The steps of trace_open(), for commands that use more than one kernel.

/** The trace's recipe, for a struct kernel_origin. Never build it but through kernel_opts.h. */
struct kernel_spec *trace_kernel_spec(const struct trace *trace);
/** The kernel that the options name; with @own, the trace's, whatever they say. */
struct sr_error *trace_open_kernel(const struct trace *trace, const struct trace_opts *opts,
				   bool own, struct kernel **ret);
/** The trace's program, with the large inputs that the options name. */
struct sr_error *trace_open_program(const struct trace *trace, const struct trace_opts *opts,
				    struct program **ret);
/** A session with the trace's program and scope, on @kernel. */
struct sr_error *trace_open_session(const struct trace *trace, const struct trace_opts *opts,
				    struct kernel *kernel, struct session **ret);
