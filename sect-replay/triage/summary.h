// SPDX-License-Identifier: GPL-2.0-or-later
// The results in an output folder, grouped into findings, and the forms in which they are shown.
#pragma once

#include "finding/finding.h"
#include "triage/result.h"

/** In the order in which they are shown. */
enum group_kind {
	GROUP_RACE, // it needs a preemption
	GROUP_NO_PREEMPTION,
	GROUP_NOT_REPRODUCED,
	GROUP_UNFINISHED,
	GROUP_FAILED, // its files are unreadable, or we failed
	GROUP_KINDS,
};
/** Such as "Races". */
const char *group_kind_heading(enum group_kind kind);

struct member {
	char *folder; // relative to the output folder
	struct result *result;
	struct finding *finding; // or NULL
};

/** One bug with all its crashes, or else one crash that has no finding. */
struct group {
	enum group_kind kind;
	GPtrArray *members; // struct member; the first has the files to show
};

typedef struct summary {
	char *out_dir; // absolute
	GPtrArray *members, *groups; // the groups are sorted by kind
} summary;
void summary_free(struct summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(summary, summary_free)

/** Read and group all the results in @out_dir. */
struct sr_error *summary_load(const char *out_dir, struct summary **ret);
/** Summarise all the results in @out_dir, and write summary.txt, summary.json and index.html. */
struct sr_error *summary_write(const char *out_dir, struct summary **ret);
unsigned summary_count(const struct summary *summary, enum result_state state);

static inline const struct member *group_lead(const struct group *group)
{
	return group->members->pdata[0];
}

static inline bool group_has_finding(const struct group *group)
{
	return group->kind <= GROUP_NO_PREEMPTION;
}

/** Never NULL: a crash without a title goes by its name. */
const char *group_title(const struct group *group);
/** A sentence on how @member's crash relates to its finding. */
char *member_describe(const struct member *member);
/** What was tried with one program, less what the reason of its @result says already. */
char *attempt_describe(const struct result *result, const struct attempt *attempt);

json_t *summary_json(const struct summary *summary);
/** Not yet escaped for a terminal. */
char *summary_table(const struct summary *summary);
char *summary_html(const struct summary *summary);
