// SPDX-License-Identifier: GPL-2.0-or-later
// From a failed run to a finding: minimised, explained, saved, and told apart from others by its
// race. Triage and the fuzzer share this.
#pragma once

#include "search/search.h"
#include "syz/prog.h"
#include "util/json.h"

/** What finding_save() writes. */
#define FINDING_TRACE "trace.sect"
#define FINDING_MAIL "report.txt"
#define FINDING_PAGE "explain.html"
#define FINDING_SYZ "repro.syz"
#define FINDING_C "repro.c"
#define FINDING_JSON "finding.json"

typedef struct finding {
	char *title;
	char **alternates; // never NULL
	char **races; // race_identity() of each confirmed race, most to blame first; never NULL
	unsigned preemptions; // of the minimal schedule; with none, it is no race of ours to name
	unsigned runs; // that minimising and blame took

	// For finding_save(). finding_load() leaves them NULL.
	struct trace *trace;
	char *mail, *page;
} finding;
void finding_free(struct finding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(finding, finding_free)

/**
 * Minimise and explain the failure of @result, which @opts found for the session's program, in
 * the session's scope. A failure that did not repeat from the snapshot is
 * SR_ERR_INCONCLUSIVE. The finding does not depend on @session afterwards.
 */
struct sr_error *finding_create(struct session *session, const struct search_opts *opts,
				const struct search_result *result, struct finding **ret);

/**
 * Write the finding into the folder @dir, which is made. FINDING_JSON comes last, so a folder that
 * has it is whole. @c_source is a C reproducer; with NULL, a program in C stands for itself.
 * @prog, unless NULL, is the text that syz-prog2c may have made the program from.
 */
struct sr_error *finding_save(const struct finding *finding, const struct syz_prog *prog,
			      const char *c_source, const char *dir);
struct sr_error *finding_load(const char *dir, struct finding **ret);

/** `title`, `alternates`, `race` (or null), `races` and `preemptions`. Callers add `trace`. */
json_t *finding_json(const struct finding *finding);

/**
 * Whether the two are one bug. Where both have a confirmed race they must share one: the race most
 * to blame of either, whatever the titles, or any if their titles or alternates meet. Otherwise
 * those must meet, and both or neither need a preemption.
 */
bool finding_same(const struct finding *a, const struct finding *b);
