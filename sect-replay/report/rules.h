// SPDX-License-Identifier: GPL-2.0-or-later
// The kinds of report that the kernel prints, as data. Private to report/.
#pragma once

#include "report/report.h"

/** How the title's function is chosen among the frames that are not helpers. */
enum frame_choice {
	CHOOSE_FIRST,
	CHOOSE_LOOP_OWNER, // a stall is caught anywhere in its loop: name what was dispatched
	CHOOSE_WAITER, // a hung task: name who waits, not how
};

enum rule_flags {
	RULE_NO_TRACE = 1 << 0, // a whole report of this kind has no "Call Trace"
	RULE_FRAGMENT = 1 << 1, // only a damaged report looks like this
	RULE_TWO_LINES = 1 << 2, // the headline holds a task's name, and that may hold a newline
};

struct title_rule {
	enum report_kind kind;
	const char *headline; // a pattern for the first line; its groups are $1 and $2
	const char *title; // $F is the function, and $D the detail
	/**
	 * Where the candidates for $F are, read in order from the headline on:
	 *   H  the function in the headline     R  the next RIP line
	 *   A  the next "at: function"          P  the next "[<address>] function"
	 *   T  go to "Call Trace:"              M  go to a line that matches @mark
	 *   S  the frames from here to the next stack
	 * If the steps before a '|' find nothing, those after it are tried.
	 */
	const char *steps;
	const char *alternate;
	const char *skip; // a pattern for more functions to pass over
	const char *mark;
	const char *detail; // a pattern that some line must match; its group is $D
	const char *detail_after; // and only lines after a match of this one count
	const char *origin_alternate; // $F is taken from the stack under @mark
	enum frame_choice choice;
	unsigned flags;
};

/** The reports whose first line holds @marker. The first rule that fits gives the title. */
struct report_family {
	const char *marker;
	const struct title_rule *rules; // ended by one without a headline
	const char *harmless; // a pattern for lines that only look like it
	bool user_space; // printed by a fuzzer's own programs, never by the kernel
};

/** The family of the report that the text of a line begins, or NULL. */
const struct report_family *rules_find_family(const char *text, bool from_kernel);
/** Whether a rule of @family has @text for its headline. */
bool rules_know(const struct report_family *family, const char *text);
