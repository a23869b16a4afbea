// SPDX-License-Identifier: GPL-2.0-or-later
// One program on one kernel: what every loop around a run works with.
#pragma once

#include "run/runner.h"

struct kernel;
struct symtab;

typedef struct session {
	struct kernel *kernel; // NULL on a simulated machine
	struct symtab *symtab; // likewise
	struct runner *runner;
	struct program *program;
	struct sect_scope scope; // from the trace, or from search_schedules()
	bool stateful; // the program leaves behind what changes its next run, so every run is clean
} session;

struct session_opts {
	unsigned jobs; // guests side by side; 0 for one a core
	bool kvm; // runs that are not clean use KVM
};

/** Takes its own references to @kernel and @program. No guest starts before the first run. */
struct sr_error *session_create(struct kernel *kernel, struct program *program,
				const struct session_opts *opts, struct session **ret);
void session_destroy(struct session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(session, session_destroy)

/** Go on with another program, in the same guests. The scope is reset. */
void session_set_program(struct session *session, struct program *program);

bool session_has_second_cpu(const struct session *session);

/** The job that enforces @rules, for those who drive the runner's slots themselves. */
struct run_job session_job(const struct session *session, const GArray *rules, bool fresh);
/** Enforce @rules (struct sect_rule; NULL for none) in whichever guest is up. Fast. */
struct sr_error *session_try(struct session *session, const GArray *rules, struct run **ret);
/** The canonical run of @rules: from the snapshot, and the same every time. */
struct sr_error *session_confirm(struct session *session, const GArray *rules, struct run **ret);
