// SPDX-License-Identifier: GPL-2.0-or-later
#include "scene.h"

#include "unit.h"

void scene_clear(struct scene *at)
{
	explanation_free(at->ex);
	run_unref(at->run);
	g_array_unref(at->rules);
	at->session->symtab = NULL;
	session_destroy(at->session);
}

struct scene scene_of(const struct sim_program *program)
{
	struct scene at = { program, sim_session(program, 1), rules_new() };

	assert_ok(session_confirm(at.session, at.rules, &at.run));
	return at;
}

void scene_preempt(struct scene *at, unsigned thread, unsigned step)
{
	uint32_t pc = at->program->threads[thread][step].pc ?: sim_pc(thread, step);
	size_t i = 0;

	while (i < at->run->n_events && at->run->events[i].pc != pc)
		i++;
	assert_true(i < at->run->n_events);

	struct sect_rule rule = { at->run->events[i].key, at->run->threads[!thread].name };

	g_array_append_val(at->rules, rule);
	run_unref(at->run);
	assert_ok(session_confirm(at->session, at->rules, &at->run));
}

void scene_explain(struct scene *at, unsigned n_races)
{
	assert_non_null(at->run->title);
	assert_ok(explanation_create(at->session, at->run, at->rules, &at->ex));
	assert_int_equal(at->ex->races->len, n_races);
}

void assert_race(const struct scene *at, unsigned rank, uint32_t first, uint32_t second)
{
	const struct race *race = &g_array_index(at->ex->races, struct race, rank);

	assert_int_equal(at->ex->run->events[race->first].pc, first);
	assert_int_equal(at->ex->run->events[race->second].pc, second);
	assert_true(race->confirmed);
}
