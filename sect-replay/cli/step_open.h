// SPDX-License-Identifier: GPL-2.0-or-later
// What `step` and `gdb` share: from a trace's path and --at to a stepper over its canonical run.
#pragma once

#include "cli/trace_open.h"
#include "step/stepper.h"

/** Declare as `g_auto(opened_trace) opened = { 0 };`. */
typedef struct opened_trace {
	struct trace_opts opts;
	char *at;
	GOptionEntry entries[2];

	struct session *session;
	struct stepper *stepper;
} opened_trace;
void opened_trace_clear(struct opened_trace *opened);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(opened_trace, opened_trace_clear)

/** --at. It lives as long as @opened does. */
const GOptionEntry *step_open_entries(struct opened_trace *opened);

/** Replay the trace, say so if that was not exact, and go to where --at says. */
struct sr_error *step_open(struct opened_trace *opened, const char *path);
