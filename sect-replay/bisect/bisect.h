// SPDX-License-Identifier: GPL-2.0-or-later
// Find the commit at which a race starts or stops showing. It only asks git questions, so the
// user's checkout, index and own bisection stay as they are. What tests a commit is the caller's.
#pragma once

#include "util/base.h"

enum bisect_state {
	BISECT_SHOWS,
	BISECT_ABSENT,
	BISECT_SKIPPED, // it does not build, boot or anchor, or crashes some other way
};

/** "shows", "absent" or "skipped". */
const char *bisect_state_name(enum bisect_state state);

struct bisect_step {
	char *commit;
	enum bisect_state state;
	char *reason; // for people; never NULL
};

struct bisect_opts {
	const char *repository;
	const char *good, *bad; // revisions: the race is absent from @good, and shows at @bad
	bool fix; // it shows at the older end, whichever of the two that is
	const char *journal; // a file that lets an interrupted bisection go on; or NULL
	bool quiet; // no note for each step

	/**
	 * Set the state and reason of @step. The first call is always for the end at which the
	 * race should show, journal or not. An error ends the bisection.
	 */
	struct sr_error *(*judge)(void *context, struct bisect_step *step);
	void *context;
};

typedef struct bisect_result {
	char *commit; // the answer, or NULL, and then:
	char *reason; // why there is none
	GPtrArray *candidates; // the commits that it may be, newest first; may be empty
	GPtrArray *steps; // struct bisect_step: each commit that was judged, the ends included
} bisect_result;
void bisect_result_free(struct bisect_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(bisect_result, bisect_result_free)

struct sr_error *bisect_run(const struct bisect_opts *opts, struct bisect_result **ret);

/** @commit as kernel developers cite one: 12 digits and ("the subject"). */
char *bisect_cite(const char *repository, const char *commit);
