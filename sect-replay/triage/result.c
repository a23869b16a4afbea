// SPDX-License-Identifier: GPL-2.0-or-later
#include "triage/result.h"

#include "triage/crash.h"
#include "util/file.h"

static const char *const state_names[] = {
	[RESULT_UNFINISHED] = "unfinished",   [RESULT_REPRODUCED] = "reproduced",
	[RESULT_OTHER_CRASH] = "other-crash", [RESULT_NOT_REPRODUCED] = "not-reproduced",
	[RESULT_UNREADABLE] = "unreadable",   [RESULT_ERROR] = "error",
};

/** The members that are strings or NULL. */
static const struct {
	const char *key;
	size_t offset;
} texts[] = {
#define TEXT(member) { #member, offsetof(struct result, member) }
	TEXT(name),     TEXT(path),   TEXT(title),  TEXT(reason),       TEXT(program),
	TEXT(likeness), TEXT(kernel), TEXT(digest), TEXT(title_digest), TEXT(synthesis),
#undef TEXT
};

static char **text_member(const struct result *result, size_t i)
{
	return &G_STRUCT_MEMBER(char *, result, texts[i].offset);
}

const char *result_state_name(enum result_state state)
{
	return state_names[state];
}

static void attempt_free(void *data)
{
	struct attempt *attempt = data;

	g_free(attempt->label);
	g_free(attempt->note);
	g_free(attempt);
}

struct result *result_new(void)
{
	struct result *result = g_new0(struct result, 1);

	result->attempts = g_ptr_array_new_with_free_func(attempt_free);
	result->notes = g_ptr_array_new_with_free_func(g_free);
	return result;
}

void result_free(struct result *result)
{
	if (!result)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		g_free(*text_member(result, i));
	g_ptr_array_unref(result->attempts);
	g_ptr_array_unref(result->notes);
	g_free(result);
}

struct attempt *result_attempt(struct result *result, const char *label)
{
	// As it reads back from JSON.
	g_autofree char *valid = g_utf8_make_valid(label, -1);

	ptr_array_each(struct attempt, attempt, result->attempts)
		if (streq(attempt->label, valid))
			return attempt;

	struct attempt *added = g_new0(struct attempt, 1);

	added->label = g_steal_pointer(&valid);
	g_ptr_array_add(result->attempts, added);
	return added;
}

void result_note(struct result *result, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	g_autofree char *note = g_strdup_vprintf(fmt, ap);
	va_end(ap);

	if (!g_ptr_array_find_with_equal_func(result->notes, note, g_str_equal, NULL))
		g_ptr_array_add(result->notes, g_steal_pointer(&note));
}

void result_finish(struct result *result, enum result_state state, const char *reason)
{
	g_free(result->reason);
	result->reason = g_strdup(reason);
	result->state = state;
}

json_t *result_json(const struct result *result)
{
	json_t *json = json_object(), *tried = json_array(), *notes = json_array();

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		json_object_set_new(json, texts[i].key, json_text(*text_member(result, i)));
	ptr_array_each(const struct attempt, attempt, result->attempts)
		json_array_append_new(tried, json_pack("{so si si sb so}", "program",
						       json_text(attempt->label), "runs",
						       attempt->runs, "effort", attempt->effort,
						       "exhausted", attempt->exhausted, "note",
						       json_text(attempt->note)));
	ptr_array_each(const char, note, result->notes)
		json_array_append_new(notes, json_text(note));
	json_object_update_new(
		json,
		json_pack("{ss si si sf si sb so so}", "state", state_names[result->state],
			  "calls_before", result->calls_before, "calls_after", result->calls_after,
			  "seconds", result->seconds, "budget_seconds", result->budget_seconds,
			  "out_of_time", result->out_of_time, "tried", tried, "notes", notes));
	return json;
}

struct sr_error *result_save(const struct result *result, const char *dir)
{
	g_autofree char *path = g_build_filename(dir, RESULT_FILE, NULL);
	g_autoptr(json_t) json = result_json(result);

	SR_TRY(file_make_dir(dir));
	return json_save(path, json);
}

static bool attempt_from_json(struct result *result, json_t *json)
{
	const char *label;
	int runs, effort, exhausted;

	if (json_unpack(json, "{ss si si sb}", "program", &label, "runs", &runs, "effort", &effort,
			"exhausted", &exhausted))
		return false;

	struct attempt *attempt = result_attempt(result, label);

	attempt->runs = runs;
	attempt->effort = effort;
	attempt->exhausted = exhausted;
	g_free(attempt->note);
	attempt->note = g_strdup(json_string_value(json_object_get(json, "note")));
	return true;
}

static bool result_from_json(struct result *result, json_t *json)
{
	json_t *tried, *notes, *item;
	const char *state;
	int out_of_time;
	size_t i;

	if (json_unpack(json, "{ss si si sF si sb so so}", "state", &state, "calls_before",
			&result->calls_before, "calls_after", &result->calls_after, "seconds",
			&result->seconds, "budget_seconds", &result->budget_seconds, "out_of_time",
			&out_of_time, "tried", &tried, "notes", &notes))
		return false;
	result->out_of_time = out_of_time;
	for (i = 0; i < G_N_ELEMENTS(texts); i++)
		*text_member(result, i) =
			g_strdup(json_string_value(json_object_get(json, texts[i].key)));
	json_array_foreach(tried, i, item)
		if (!attempt_from_json(result, item))
			return false;
	json_array_foreach(notes, i, item)
		result_note(result, "%s", json_string_value(item) ?: "");
	for (result->state = 0; result->state < G_N_ELEMENTS(state_names); result->state++)
		if (streq(state, state_names[result->state]))
			return result->name && result->path && result->kernel;
	return false;
}

struct sr_error *result_load(const char *dir, struct result **ret)
{
	g_autofree char *path = g_build_filename(dir, RESULT_FILE, NULL);
	g_autoptr(json_t) json = json_load_file(path, 0, NULL);
	g_autoptr(result) loaded = result_new();

	if (!json || !result_from_json(loaded, json))
		return sr_error_new(SR_ERR_INPUT, "%s is missing or damaged", path);
	*ret = g_steal_pointer(&loaded);
	return NULL;
}

struct sr_error *results_list(const char *out_dir, char ***ret)
{
	g_autofree char *path = g_build_filename(out_dir, RESULTS_FOLDER, NULL);

	if (!g_file_test(path, G_FILE_TEST_IS_DIR))
		return sr_error_new(SR_ERR_INPUT, "%s is not an output folder of triage", out_dir);
	SR_TRY(folder_list(path, ret));

	char **kept = *ret;

	// Another shard may have only just made a folder.
	for (char **name = *ret; *name; name++) {
		g_autofree char *file = g_build_filename(path, *name, RESULT_FILE, NULL);

		if (g_file_test(file, G_FILE_TEST_EXISTS))
			*kept++ = *name;
		else
			g_free(*name);
	}
	*kept = NULL;
	return NULL;
}
