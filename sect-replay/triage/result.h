// SPDX-License-Identifier: GPL-2.0-or-later
// What became of one crash. It is saved after every step, so that a killed triage can go on.
#pragma once

#include "util/json.h"

#define RESULTS_FOLDER "results" // in the output folder, with a folder for each crash's id
#define RESULT_FILE "result.json"
#define RESULT_LOG "triage.log"

enum result_state {
	RESULT_UNFINISHED,
	RESULT_REPRODUCED, // its folder holds a finding
	RESULT_OTHER_CRASH, // not reproduced, but its programs gave the finding in its folder
	RESULT_NOT_REPRODUCED,
	RESULT_UNREADABLE,
	RESULT_ERROR, // the machine or we failed, so the next triage tries again
};
const char *result_state_name(enum result_state state);

/** The searches of one candidate program so far. */
struct attempt {
	char *label;
	unsigned effort; // the most runs that a search of it was allowed
	unsigned runs;
	bool exhausted; // more runs would try nothing new
	char *note; // why it proves nothing, or was not run; or NULL
};

typedef struct result {
	char *name, *path; // of the crash
	char *digest, *title_digest; // see crash_digest()
	char *kernel; // its id
	char *title; // as its files give it, or NULL
	enum result_state state;
	char *reason; // why it was not reproduced
	char *synthesis; // how far generating programs came, or NULL
	char *program; // the label of the candidate that failed
	char *likeness; // of the finding: "title", "stacks", "reproducer" or "unknown"
	unsigned calls_before, calls_after; // shrinking; 0 if the program is no .syz
	double seconds; // spent on searching for it
	unsigned budget_seconds;
	bool out_of_time; // so a larger budget may do better
	GPtrArray *attempts; // struct attempt
	GPtrArray *notes; // char *
} result;

struct result *result_new(void);
void result_free(struct result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(result, result_free)

/** The attempt called @label, which is added if it is new. */
struct attempt *result_attempt(struct result *result, const char *label);
/** Add a note, unless it is there already. */
void result_note(struct result *result, const char *fmt, ...) G_GNUC_PRINTF(2, 3);
/** Set the state, and the reason, which may be NULL. */
void result_finish(struct result *result, enum result_state state, const char *reason);

static inline bool result_has_finding(const struct result *result)
{
	return result->state == RESULT_REPRODUCED || result->state == RESULT_OTHER_CRASH;
}

json_t *result_json(const struct result *result);
/** The sorted names of the crashes' folders in the output folder @out_dir. */
struct sr_error *results_list(const char *out_dir, char ***ret);
/** @dir is the crash's own folder. */
struct sr_error *result_save(const struct result *result, const char *dir);
struct sr_error *result_load(const char *dir, struct result **ret);
