// SPDX-License-Identifier: GPL-2.0-or-later
// The first crash in a kernel console log: its title as syzbot would give it, and its stacks.
// The same parser judges our own runs and reads other people's logs.
#pragma once

#include "util/base.h"

enum report_kind {
	REPORT_OTHER,
	REPORT_KASAN,
	REPORT_KCSAN,
	REPORT_SANITIZER, // KMSAN, KFENCE, UBSAN
	REPORT_OOPS, // a fault or trap in the kernel
	REPORT_BUG, // BUG(), and the checks that print "BUG:"
	REPORT_WARNING,
	REPORT_LOCKDEP,
	REPORT_HANG, // hung task, stall, lockup
	REPORT_LEAK,
	REPORT_PANIC,
};

/** "kasan", "oops" and so on. */
const char *report_kind_name(enum report_kind kind);

enum stack_role {
	STACK_CRASH, // where it was noticed; starts with the frame of RIP, if there is one
	STACK_ALLOCATED,
	STACK_FREED,
	STACK_RACE_FIRST, // KCSAN's two sides, in the order printed
	STACK_RACE_SECOND,
	STACK_OTHER,
};

/** "crash", "allocated", "freed", "race-first", "race-second" or "other". */
const char *stack_role_name(enum stack_role role);

struct report_frame {
	char *function; // cut at its first dot
	char *symbol; // as printed, such as "f.isra.0"
	uint32_t offset, size; // @size is 0 if they were not given
	char *file; // or NULL
	unsigned line;
	bool inlined;
	bool exact; // the address of the instruction itself (RIP), not one to return to
};

enum report_access_type {
	REPORT_ACCESS_UNKNOWN,
	REPORT_ACCESS_READ,
	REPORT_ACCESS_WRITE,
	REPORT_ACCESS_FREE,
};

struct report_access {
	enum report_access_type type;
	bool has_address;
	uint64_t address;
	uint64_t size; // 0 if it was not given
};

struct report_stack {
	enum stack_role role;
	char *heading; // such as "Freed by task 7:"
	struct report_access access; // of a side of a KCSAN report
	GArray *frames; // struct report_frame, innermost first; never empty. No "? " frames.
};

typedef struct report {
	enum report_kind kind;
	char *title;
	char **alternates; // sorted; never NULL
	char *corrupted; // why the report cannot be trusted, or NULL if it can
	char *function; // the function that the title names, or NULL
	char *text; // from its first line on, without line prefixes and other tasks' lines
	char *comm; // the task's name, or NULL
	struct report_access access; // the one that faulted
	GArray *stacks; // struct report_stack, in the order printed
	size_t first_line; // in the log, from 1
} report;
void report_free(struct report *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report, report_free)

/** Find the first crash in a console's bytes. *@ret is NULL if there is none. Cannot fail. */
void report_parse(const char *text, size_t len, struct report **ret);

/** As report_parse(), for a file as people have it (see util/text.h), in bounded memory. */
struct sr_error *report_parse_file(const char *path, struct report **ret);

/** The same, a line at a time. */
typedef struct report_parser report_parser;
struct report_parser *report_parser_new(void);
void report_parser_free(struct report_parser *parser);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(report_parser, report_parser_free)
/** Take one line, without its newline. Returns false once further lines can change nothing. */
bool report_parser_feed(struct report_parser *parser, const char *line, size_t len);
/** The crash in the lines so far, or NULL. Call it once. */
struct report *report_parser_finish(struct report_parser *parser);

/** The first stack with @role, or NULL. */
const struct report_stack *report_find_stack(const struct report *report, enum stack_role role);

/** Whether @function is a helper (reporting, allocation, locks, lists...) that titles pass over. */
bool report_is_helper(const char *function);

/** Whether the titles and alternates of the two intersect, which makes them one bug. */
bool report_matches(const struct report *a, const struct report *b);
/** The same, for titles and alternates that were kept without their reports. */
bool report_titles_meet(const char *a, char *const *a_alternates, const char *b,
			char *const *b_alternates);
/** Whether @title, less a dashboard's " (2)", is the title or an alternate of @report. */
bool report_matches_title(const struct report *report, const char *title);

/** One level of source at an address. The strings stay the callback's. */
struct report_source {
	const char *function;
	const char *file;
	unsigned line;
};

/**
 * Append to @sources (struct report_source) what lies at @frame: inlined functions, innermost
 * first, then the function itself. Append nothing if it is unknown. Unless @frame->exact, the
 * address is one to return to, so look up the byte before it.
 */
typedef void report_locate_fn(void *context, const struct report_frame *frame, GArray *sources);

/** The report's text with "file:line" after each frame, and "[inline]" lines, as syzbot has it. */
char *report_symbolize(const struct report *report, report_locate_fn *locate, void *context);
