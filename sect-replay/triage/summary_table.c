// SPDX-License-Identifier: GPL-2.0-or-later
// The summary as plain text, for the terminal and for summary.txt.
#include "triage/summary.h"
#include "util/term.h"

/** The rest are in summary.json and index.html. */
#define MAX_ATTEMPTS_SHOWN 4

/** A labelled line under a row, with any further lines of @text aligned to its first. */
static void add_detail(GString *out, const char *label, const char *text)
{
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (char **line = lines; *line; line++)
		g_string_append_printf(out, "     %-6s %s\n", line == lines ? label : "", *line);
}

static void add_finding(GString *out, const struct group *group, unsigned number)
{
	const struct member *lead = group_lead(group);
	g_autofree char *trace = g_build_filename(lead->folder, FINDING_TRACE, NULL);

	g_string_append_printf(out, "%3u  %7u  %11u  %s\n", number, group->members->len,
			       lead->finding->preemptions, group_title(group));
	if (group->kind == GROUP_RACE)
		add_detail(out, "race",
			   lead->finding->races[0] ?: "no pair of accesses was confirmed");
	add_detail(out, "trace", trace);
	ptr_array_each(const struct member, member, group->members) {
		g_autofree char *how = member_describe(member);
		g_autofree char *text = g_strdup_printf("%s%s%s\n  %s", member->result->name,
							member->result->title ? ": " : "",
							member->result->title ?: "", how);

		add_detail(out, "crash", text);
	}
}

static void add_crash(GString *out, const struct group *group)
{
	const struct result *result = group_lead(group)->result;
	const GPtrArray *attempts = result->attempts;

	g_string_append_printf(out, "  -  %s\n", group_title(group));
	add_detail(out, "crash", result->path);
	if (result->reason)
		add_detail(out, "why", result->reason);
	for (unsigned i = 0; i < attempts->len && i <= MAX_ATTEMPTS_SHOWN; i++) {
		g_autofree char *text = i < MAX_ATTEMPTS_SHOWN
						? attempt_describe(result, attempts->pdata[i])
						: g_strdup_printf("and %u more", attempts->len - i);

		add_detail(out, i ? "" : "tried", text);
	}
	ptr_array_each(const char, note, result->notes)
		add_detail(out, "note", note);
}

char *summary_table(const struct summary *summary)
{
	GString *out = g_string_new(NULL);
	enum group_kind kind = GROUP_KINDS;
	unsigned findings = 0;

	ptr_array_each(const struct group, group, summary->groups) {
		if (group->kind != kind) {
			kind = group->kind;
			g_string_append_printf(out, "%s%s\n", out->len ? "\n" : "",
					       group_kind_heading(kind));
			if (group_has_finding(group))
				g_string_append(out, "  #  crashes  preemptions  title\n");
		}
		if (group_has_finding(group))
			add_finding(out, group, ++findings);
		else
			add_crash(out, group);
	}
	g_string_append_printf(out, "%s%u of %u crash%s reproduced; %u finding%s in %s\n",
			       out->len ? "\n" : "", summary_count(summary, RESULT_REPRODUCED),
			       summary->members->len, summary->members->len == 1 ? "" : "es",
			       findings, plural(findings), summary->out_dir);
	return g_string_free(out, false);
}
