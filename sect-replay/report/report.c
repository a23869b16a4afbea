// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/report.h"

#include "report/pattern.h"

const char *report_kind_name(enum report_kind kind)
{
	static const char *const names[] = {
		[REPORT_OTHER] = "other",     [REPORT_KASAN] = "kasan",
		[REPORT_KCSAN] = "kcsan",     [REPORT_SANITIZER] = "sanitizer",
		[REPORT_OOPS] = "oops",       [REPORT_BUG] = "bug",
		[REPORT_WARNING] = "warning", [REPORT_LOCKDEP] = "lockdep",
		[REPORT_HANG] = "hang",       [REPORT_LEAK] = "leak",
		[REPORT_PANIC] = "panic",
	};

	return names[kind];
}

const char *stack_role_name(enum stack_role role)
{
	static const char *const names[] = {
		[STACK_CRASH] = "crash",
		[STACK_ALLOCATED] = "allocated",
		[STACK_FREED] = "freed",
		[STACK_RACE_FIRST] = "race-first",
		[STACK_RACE_SECOND] = "race-second",
		[STACK_OTHER] = "other",
	};

	return names[role];
}

void report_free(struct report *report)
{
	if (!report)
		return;
	g_free(report->title);
	g_strfreev(report->alternates);
	g_free(report->corrupted);
	g_free(report->function);
	g_free(report->text);
	g_free(report->comm);
	if (report->stacks)
		g_array_unref(report->stacks);
	g_free(report);
}

static bool has_title(const char *own, char *const *alternates, const char *title)
{
	// An alternate that names no function would join bugs that have nothing in common.
	return streq(own, title) || (!g_str_has_suffix(title, " in corrupted") &&
				     g_strv_contains((const char *const *)alternates, title));
}

bool report_titles_meet(const char *a, char *const *a_alternates, const char *b,
			char *const *b_alternates)
{
	for (; *b_alternates; b_alternates++)
		if (has_title(a, a_alternates, *b_alternates))
			return true;
	return has_title(a, a_alternates, b);
}

bool report_matches(const struct report *a, const struct report *b)
{
	return report_titles_meet(a->title, a->alternates, b->title, b->alternates);
}

bool report_matches_title(const struct report *report, const char *title)
{
	g_autofree char *plain = pattern_replace(" \\(\\d+\\)$", title, "");

	return has_title(report->title, report->alternates, plain);
}
