// SPDX-License-Identifier: GPL-2.0-or-later
#include "triage/saved_hit.h"

#include "finding/finding.h"
#include "replay/replay.h"
#include "syz/files.h"
#include "util/file.h"

#define GIVEN "reproducer"

void hit_free(struct hit *hit)
{
	if (!hit)
		return;
	g_free(hit->label);
	g_clear_pointer(&hit->prog, syz_prog_free);
	program_unref(hit->program);
	search_result_free(hit->found);
	g_free(hit);
}

struct sr_error *saved_hit_announce(const struct reproduction *reproduction, const struct hit *hit)
{
	g_autofree char *path = g_build_filename(reproduction->dir, FINDING_TRACE, NULL);
	struct result *result = reproduction->result;

	SR_TRY(file_remove_tree(path));
	g_free(result->program);
	g_free(result->likeness);
	result->program = g_strdup(hit->label);
	result->likeness = g_strdup(hit->given ? GIVEN : NULL);
	return result_save(result, reproduction->dir);
}

static struct sr_error *replay_hit(const struct reproduction *reproduction, struct hit *hit)
{
	g_autofree char *path = g_build_filename(reproduction->dir, FINDING_TRACE, NULL);
	struct session *session = reproduction->session;
	g_autoptr(trace) saved = NULL;
	g_autoptr(replay) again = NULL;

	SR_TRY(trace_load(path, &saved));
	SR_TRY(trace_get_program(saved, NULL, &hit->program));
	if (hit->program->kind == PROGRAM_SYZ)
		SR_TRY(syz_read_program(path, hit->program->source, &hit->prog));
	session_set_program(session, hit->program);
	SR_TRY(replay_trace(session, saved, &again));
	SR_TRY(replay_require_failure(again));
	again->run->title = again->run->title ?: g_strdup(again->title);
	hit->scope = session->scope;
	hit->stateful = true; // the trace does not say, and this is right either way
	hit->likeness = ranking_compare(reproduction->ranking, session->symtab, again->run);
	hit->found = g_new0(struct search_result, 1);
	hit->found->verdict = VERDICT_FAILURE;
	hit->found->run = run_ref(again->run);
	hit->found->rules = g_array_ref(again->rules);
	hit->found->other_titles = g_ptr_array_new();
	hit->found->runs = result_attempt(reproduction->result, hit->label)->runs;
	return NULL;
}

struct sr_error *saved_hit_load(const struct reproduction *reproduction, struct hit **ret)
{
	const struct result *result = reproduction->result;

	*ret = NULL;
	if (!result->program)
		return NULL;

	g_autoptr(hit) loaded = g_new0(struct hit, 1);

	loaded->label = g_strdup(result->program);
	loaded->given = streq(result->likeness, GIVEN);

	g_autoptr(sr_error) err = replay_hit(reproduction, loaded);

	if (!err)
		*ret = g_steal_pointer(&loaded);
	// A trace that is missing, damaged or no longer fails only means that the search starts
	// over.
	else if (err->code != SR_ERR_INPUT && err->code != SR_ERR_INCONCLUSIVE)
		return g_steal_pointer(&err);
	return NULL;
}
