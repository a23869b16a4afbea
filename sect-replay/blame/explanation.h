// SPDX-License-Identifier: GPL-2.0-or-later
// A run's races with all that a person is told about them.
#pragma once

#include "blame/blame.h"
#include "analysis/blocked.h"
#include "blame/diagnosis.h"
#include "blame/span.h"

typedef struct explanation {
	struct symtab *symtab; // the session's, which must outlive this
	// Its events from @n_happened on are what a parked thread was about to do when the kernel
	// failed (blame/unreached.h). A race's second access can be one of them.
	struct run *run;
	size_t n_happened;
	char *title; // of the failure, or NULL if the run was clean
	// struct race. In a clean run these are the conflicts that it saw, and none is confirmed.
	GArray *races;
	GArray *diagnoses; // struct diagnosis
	GArray *deadlock; // struct blocked: a cycle of threads that wait for each other's locks
	GArray *blocked; // struct blocked: in a hang, all who never woke
	GArray *spans; // struct span: only where there is no confirmed race and no deadlock
	char *doubt; // why a run that did not fail is not clean either; the caller may set it
	unsigned runs; // that blame took
	struct locksets *locks;
	// Stands for the kernel's report, at the address that it names. Much of the kernel, such as
	// the timer wheel, can fail outside all that is logged.
	struct sect_event reported;
} explanation;

/** Blame and describe @run, a canonical run of @rules. It may have failed or not. */
struct sr_error *explanation_create(struct session *session, struct run *run, const GArray *rules,
				    struct explanation **ret);
/** Explain @races, which are known already. Takes references to @run and @races. */
struct explanation *explanation_new(struct symtab *st, struct run *run, const char *title,
				    GArray *races);
void explanation_free(struct explanation *ex);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(explanation, explanation_free)

/** The race most to blame of those whose accesses both happened, or NULL. */
const struct race *explanation_logged_race(const struct explanation *ex);
