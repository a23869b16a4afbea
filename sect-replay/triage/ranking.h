// SPDX-License-Identifier: GPL-2.0-or-later
// What a crash's files say: how the kernel failed, and which programs may have done it.
#pragma once

#include "report/report.h"
#include "run/run.h"
#include "analysis/data_race.h"
#include "symbols/symtab.h"
#include "syz/lower.h"
#include "triage/crash.h"

/** syz-manager keeps up to 100 logs of one crash. More than a few add only time. */
#define RANKING_MAX_LOGS 5
/** Of all the programs in the logs, the likeliest so many are kept. */
#define RANKING_MAX_SUSPECTS 60

struct ranked_program {
	char *label; // such as "repro.prog", or "log0:117"
	struct syz_prog *prog; // NULL for a program that is only known as a file
	char *path; // of a reproducer
	bool given; // it is a reproducer, not one of a log's programs
	double score; // higher is likelier
};

typedef struct ranking {
	char *title; // or NULL
	struct report *report; // or NULL
	GPtrArray *suspects; // struct ranked_program, likeliest first
	GPtrArray *problems; // char *: files that could not be read, and why
} ranking;
void ranking_free(struct ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ranking, ranking_free)

/** Read what can be read. Only Ctrl-C is an error. */
struct sr_error *ranking_read(const struct crash *crash, struct ranking **ret);

/**
 * Take the calls that @table does not describe out of the suspects, and add their names to @names.
 * A reproducer that has such calls also stays whole, as a file that syz-prog2c may translate.
 */
void ranking_drop_refused(struct ranking *ranking, const struct syz_table *table, GPtrArray *names);

/** Put the suspects in order again, after their scores have changed. */
void ranking_sort(struct ranking *ranking);

/** Whether a stack of @report, which may be NULL, enters the kernel by the system call of @call. */
bool report_names_call(const struct report *report, const struct syz_call *call);

/** The function that the title names, or NULL. */
const char *ranking_function(const struct ranking *ranking);

static inline bool ranking_is_data_race(const struct ranking *ranking)
{
	return ranking->title && g_str_has_prefix(ranking->title, DATA_RACE_TITLE);
}

enum likeness {
	LIKENESS_NONE,
	LIKENESS_STACKS, // another title, but the top of a stack is shared
	LIKENESS_TITLE, // the titles or alternates meet
	LIKENESS_UNKNOWN, // the files do not say how the kernel failed
};

/** How much the failure of @run, on the kernel of @st, is like the crash. */
enum likeness ranking_compare(const struct ranking *ranking, struct symtab *st,
			      const struct run *run);
