// SPDX-License-Identifier: GPL-2.0-or-later
#include "triage/summary.h"

#include "util/file.h"
#include "util/term.h"

static const struct {
	const char *name, *heading;
} kinds[] = {
	[GROUP_RACE] = { "race", "Races" },
	[GROUP_NO_PREEMPTION] = { "no-preemption", "Crashes that need no preemption" },
	[GROUP_NOT_REPRODUCED] = { "not-reproduced", "Not reproduced" },
	[GROUP_UNFINISHED] = { "unfinished", "Not finished" },
	[GROUP_FAILED] = { "failed", "Could not be triaged" },
};

const char *group_kind_heading(enum group_kind kind)
{
	return kinds[kind].heading;
}

static void member_free(void *data)
{
	struct member *member = data;

	g_free(member->folder);
	result_free(member->result);
	finding_free(member->finding);
	g_free(member);
}

static void group_free(void *data)
{
	struct group *group = data;

	g_ptr_array_unref(group->members);
	g_free(group);
}

void summary_free(struct summary *summary)
{
	if (!summary)
		return;
	g_ptr_array_unref(summary->groups);
	g_ptr_array_unref(summary->members);
	g_free(summary->out_dir);
	g_free(summary);
}

static struct member *member_load(const char *out_dir, const char *id)
{
	struct member *member = g_new0(struct member, 1);
	g_autofree char *dir = g_build_filename(out_dir, RESULTS_FOLDER, id, NULL);
	g_autoptr(sr_error) err = result_load(dir, &member->result);

	member->folder = g_build_filename(RESULTS_FOLDER, id, NULL);
	if (err) {
		member->result = result_new();
		member->result->name = g_strdup(id);
		member->result->path = g_strdup(dir);
	} else if (result_has_finding(member->result)) {
		err = finding_load(dir, &member->finding);
	}
	if (err)
		result_finish(member->result, RESULT_ERROR, err->message);
	return member;
}

/** A group is shown by its first member, so the clearest findings go first. */
static int compare_members(const void *a, const void *b)
{
	const struct member *x = *(struct member *const *)a, *y = *(struct member *const *)b;

	if (!x->finding || !y->finding)
		return !x->finding - !y->finding;
	return (!x->finding->races[0] - !y->finding->races[0]) ?:
	       ((int)x->finding->preemptions - (int)y->finding->preemptions) ?:
	       (!x->result->calls_after - !y->result->calls_after) ?:
			((int)x->result->calls_after - (int)y->result->calls_after);
}

static int compare_groups(const void *a, const void *b)
{
	const struct group *x = *(struct group *const *)a, *y = *(struct group *const *)b;

	return ((int)x->kind - (int)y->kind) ?: ((int)y->members->len - (int)x->members->len) ?:
					       strcmp(group_title(x), group_title(y));
}

static void add_group(struct summary *summary, enum group_kind kind, struct member *member)
{
	struct group *group = g_new(struct group, 1);

	*group = (struct group){ kind, g_ptr_array_new() };
	g_ptr_array_add(group->members, member);
	g_ptr_array_add(summary->groups, group);
}

/** Every program's own assertion has the same title, as has every report that lost its stack. */
static bool is_nondescript(const struct finding *finding)
{
	return !finding->races[0] && (streq(finding->title, RUN_ABORT_TITLE) ||
				      g_str_has_suffix(finding->title, " in corrupted"));
}

static void group_finding(struct summary *summary, struct member *member)
{
	// Only the lead is compared, so that a finding with no confirmed race cannot join two races
	// that share its title.
	ptr_array_each(struct group, group, summary->groups) {
		if (group_has_finding(group) && !is_nondescript(member->finding) &&
		    finding_same(group_lead(group)->finding, member->finding)) {
			g_ptr_array_add(group->members, member);
			return;
		}
	}
	add_group(summary, member->finding->preemptions ? GROUP_RACE : GROUP_NO_PREEMPTION, member);
}

static void group_members(struct summary *summary)
{
	g_ptr_array_sort(summary->members, compare_members);
	ptr_array_each(struct member, member, summary->members) {
		enum result_state state = member->result->state;

		if (member->finding)
			group_finding(summary, member);
		if (state == RESULT_NOT_REPRODUCED || state == RESULT_OTHER_CRASH)
			add_group(summary, GROUP_NOT_REPRODUCED, member);
		else if (state == RESULT_UNFINISHED)
			add_group(summary, GROUP_UNFINISHED, member);
		else if (state != RESULT_REPRODUCED)
			add_group(summary, GROUP_FAILED, member);
	}
	g_ptr_array_sort(summary->groups, compare_groups);
}

const char *group_title(const struct group *group)
{
	const struct member *lead = group_lead(group);

	return group_has_finding(group) ? lead->finding->title :
					  lead->result->title ?: lead->result->name;
}

unsigned summary_count(const struct summary *summary, enum result_state state)
{
	unsigned n = 0;

	ptr_array_each(const struct member, member, summary->members)
		n += member->result->state == state;
	return n;
}

char *member_describe(const struct member *member)
{
	const struct result *result = member->result;
	GString *out = g_string_new(NULL);

	if (result->state == RESULT_OTHER_CRASH)
		g_string_append(out, "not that crash, but another, ");
	else if (result->title && !streq(result->title, member->finding->title))
		g_string_append_printf(out, "as \"%s\", ", member->finding->title);
	g_string_append_printf(out, "from %s", result->program ?: "its program");
	if (result->calls_after < result->calls_before)
		g_string_append_printf(out, ", shrunk from %u calls to %u", result->calls_before,
				       result->calls_after);
	if (streq(result->likeness, "stacks"))
		g_string_append(out, "; only a function in the stacks links the two titles");
	if (streq(result->likeness, "reproducer"))
		g_string_append(out, "; only the reproducer links the two titles");
	return g_string_free(out, false);
}

char *attempt_describe(const struct result *result, const struct attempt *attempt)
{
	bool news = attempt->note && !g_str_has_suffix(result->reason ?: "", attempt->note);

	return g_strdup_printf("%s: %u run%s%s%s", attempt->label, attempt->runs,
			       plural(attempt->runs), news ? "; " : "", news ? attempt->note : "");
}

/** The absolute path of a file of @member's finding, or null if it has no such file. */
static json_t *file_json(const struct summary *summary, const struct member *member,
			 const char *name)
{
	g_autofree char *path =
		member ? g_build_filename(summary->out_dir, member->folder, name, NULL) : NULL;

	return json_text(path && g_file_test(path, G_FILE_TEST_EXISTS) ? path : NULL);
}

static json_t *member_json(const struct summary *summary, const struct member *member)
{
	json_t *json = result_json(member->result);

	json_object_del(json, "digest");
	json_object_del(json, "title_digest");
	json_object_set_new(json, "folder", json_text(member->folder));
	json_object_set_new(json, "trace",
			    file_json(summary,
				      member->finding || member->result->program ? member : NULL,
				      FINDING_TRACE));
	return json;
}

static json_t *group_json(const struct summary *summary, const struct group *group)
{
	static const char *const files[][2] = {
		{ "trace", FINDING_TRACE },        { "report", FINDING_MAIL },
		{ "html", FINDING_PAGE },          { "c_reproducer", FINDING_C },
		{ "syz_reproducer", FINDING_SYZ },
	};
	const struct member *lead = group_lead(group);
	bool found = group_has_finding(group);
	json_t *json = found ? finding_json(lead->finding)
			     : json_pack("{so so}", "title", json_text(group_title(group)),
					 "reason", json_text(lead->result->reason));
	json_t *crashes = json_array();

	json_object_set_new(json, "kind", json_string(kinds[group->kind].name));
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		json_object_set_new(json, files[i][0],
				    file_json(summary, found ? lead : NULL, files[i][1]));
	ptr_array_each(const struct member, member, group->members)
		json_array_append_new(crashes, member_json(summary, member));
	json_object_set_new(json, "crashes", crashes);
	return json;
}

json_t *summary_json(const struct summary *summary)
{
	json_t *findings = json_array(), *unfinished = json_array(), *errors = json_array();

	ptr_array_each(const struct group, group, summary->groups) {
		if (group->kind <= GROUP_NOT_REPRODUCED)
			json_array_append_new(findings, group_json(summary, group));
		else
			json_array_append_new(group->kind == GROUP_FAILED ? errors : unfinished,
					      member_json(summary, group_lead(group)));
	}
	return json_pack("{si so so so}", "crashes", summary->members->len, "findings", findings,
			 "unfinished", unfinished, "errors", errors);
}

struct sr_error *summary_load(const char *out_dir, struct summary **ret)
{
	g_autoptr(summary) made = g_new0(struct summary, 1);
	g_auto(GStrv) ids = NULL;

	made->out_dir = g_canonicalize_filename(out_dir, NULL);
	made->members = g_ptr_array_new_with_free_func(member_free);
	made->groups = g_ptr_array_new_with_free_func(group_free);
	SR_TRY(results_list(out_dir, &ids));
	for (char **id = ids; *id; id++)
		g_ptr_array_add(made->members, member_load(out_dir, *id));
	group_members(made);
	*ret = g_steal_pointer(&made);
	return NULL;
}
