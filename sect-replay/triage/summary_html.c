// SPDX-License-Identifier: GPL-2.0-or-later
// The index has no script, and its links are relative, so the folder can be moved or served.
#include "triage/summary.h"
#include "util/term.h"

static const char page_start[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" "
	"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
	"<title>sect-replay triage</title>\n<style>\n"
	":root { color-scheme: light dark; }\n"
	"body { font: 15px/1.45 system-ui, sans-serif; margin: 2em auto; max-width: 80em; "
	"padding: 0 1em; }\n"
	"table { border-collapse: collapse; width: 100%; }\n"
	"th, td { border-top: 1px solid #8886; padding: .5em; text-align: left; "
	"vertical-align: top; }\n"
	"li, code, b { overflow-wrap: anywhere; }\n"
	"ul { margin: 0; padding-left: 1.2em; }\n"
	"small { display: block; opacity: .75; }\n"
	"</style>\n</head>\n<body>\n<h1>Triage</h1>\n";

/** Append @text, escaped, in the element @tag. */
static void add_element(GString *out, const char *tag, const char *text)
{
	g_autofree char *printable = term_escape(text);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);

	g_string_append_printf(out, "<%s>%s</%s>\n", tag, escaped, tag);
}

static void add_links(GString *out, const struct summary *summary, const struct member *member)
{
	static const char *const names[] = { FINDING_PAGE, FINDING_MAIL, FINDING_TRACE, FINDING_C,
					     FINDING_SYZ };
	g_autofree char *folder = g_uri_escape_string(member->folder, "/", false);

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path =
			g_build_filename(summary->out_dir, member->folder, names[i], NULL);

		if (g_file_test(path, G_FILE_TEST_EXISTS))
			g_string_append_printf(out, "<a href=\"%s/%s\">%s</a><br>\n", folder,
					       names[i], names[i]);
	}
}

static void add_finding(GString *out, const struct summary *summary, const struct group *group)
{
	const struct member *lead = group_lead(group);

	if (group->kind == GROUP_RACE)
		add_element(out, "small",
			    lead->finding->races[0] ?: "No pair of accesses was confirmed.");
	g_string_append_printf(out, "</td>\n<td>%u</td>\n<td><ul>\n", lead->finding->preemptions);
	ptr_array_each(const struct member, member, group->members) {
		g_autofree char *how = member_describe(member);
		g_autofree char *detail = g_strdup_printf("%s, %s", member->result->name, how);

		g_string_append(out, "<li>");
		add_element(out, "span", member->result->title ?: "(no title)");
		add_element(out, "small", detail);
		g_string_append(out, "</li>\n");
	}
	g_string_append(out, "</ul></td>\n<td>");
	add_links(out, summary, lead);
}

static void add_crash(GString *out, const struct result *result)
{
	add_element(out, "small", result->path);
	g_string_append(out, "</td>\n<td>");
	add_element(out, "span", result->reason ?: "Run the same command again to go on.");
	ptr_array_each(const char, note, result->notes)
		add_element(out, "small", note);
	if (!result->attempts->len)
		return;
	g_string_append(out, "<details><summary>What was tried</summary><ul>\n");
	ptr_array_each(const struct attempt, attempt, result->attempts) {
		g_autofree char *text = attempt_describe(result, attempt);

		add_element(out, "li", text);
	}
	g_string_append(out, "</ul></details>\n");
}

char *summary_html(const struct summary *summary)
{
	GString *out = g_string_new(page_start);
	enum group_kind kind = GROUP_KINDS;

	g_string_append_printf(out, "<p>Crashes reproduced: %u of %u.</p>\n",
			       summary_count(summary, RESULT_REPRODUCED), summary->members->len);
	ptr_array_each(const struct group, group, summary->groups) {
		if (group->kind != kind) {
			g_string_append(out, kind == GROUP_KINDS ? "" : "</table>\n");
			kind = group->kind;
			add_element(out, "h2", group_kind_heading(kind));
			g_string_append(
				out, group_has_finding(group)
					     ? "<table>\n<tr><th>Finding</th><th>Preemptions</th>"
					       "<th>Crashes</th><th>Files</th></tr>\n"
					     : "<table>\n<tr><th>Crash</th><th>Why</th></tr>\n");
		}
		g_string_append(out, "<tr>\n<td>");
		add_element(out, "b", group_title(group));
		if (group_has_finding(group))
			add_finding(out, summary, group);
		else
			add_crash(out, group_lead(group)->result);
		g_string_append(out, "</td>\n</tr>\n");
	}
	g_string_append(out, kind == GROUP_KINDS ? "" : "</table>\n");
	g_string_append(out, "</body>\n</html>\n");
	return g_string_free(out, false);
}
