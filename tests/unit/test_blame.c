// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/explanation.h"
#include "sim.h"
#include "unit.h"

enum {
	FLAG,
	DATA,
	MUTEX,
	NOISE,
	READY
};

#define STEP(op, cell, value) { SIM_##op, cell, value }

typedef struct scene {
	struct session *session;
	GArray *rules;
	struct run *run;
	struct explanation *ex;
} scene;

static void scene_clear(struct scene *at)
{
	explanation_free(at->ex);
	run_unref(at->run);
	g_array_unref(at->rules);
	session_destroy(at->session);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scene, scene_clear)

static struct scene scene_of(const struct sim_program *program)
{
	struct scene at = { sim_session(program, 1), rules_new() };

	assert_ok(session_confirm(at.session, at.rules, &at.run));
	return at;
}

// Park @thread before its @step, which the current run reaches, and run the other of the two.
static void preempt(struct scene *at, unsigned thread, unsigned step)
{
	size_t i = 0;

	while (i < at->run->n_events && at->run->events[i].pc != sim_pc(thread, step))
		i++;
	assert_true(i < at->run->n_events);

	struct sect_rule rule = { at->run->events[i].key, at->run->threads[!thread].name };

	g_array_append_val(at->rules, rule);
	run_unref(at->run);
	assert_ok(session_confirm(at->session, at->rules, &at->run));
}

static void explain(struct scene *at, unsigned n_races)
{
	assert_non_null(at->run->title);
	assert_ok(explanation_create(at->session, at->run, at->rules, &at->ex));
	assert_int_equal(at->ex->races->len, n_races);
}

static void assert_race(const struct scene *at, unsigned rank, uint32_t first, uint32_t second)
{
	const struct race *race = &g_array_index(at->ex->races, struct race, rank);

	assert_int_equal(at->ex->run->events[race->first].pc, first);
	assert_int_equal(at->ex->run->events[race->second].pc, second);
	assert_true(race->confirmed);
}

static void test_unlocked_check_comes_before_locked_use(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, FLAG, 0), STEP(STORE, NOISE, 1), STEP(LOCK, MUTEX, 0),
		  STEP(STORE, NOISE, 2), STEP(ASSERT, DATA, 0), STEP(UNLOCK, MUTEX, 0) },
		{ STEP(LOCK, MUTEX, 0), STEP(STORE, FLAG, 1), STEP(STORE, DATA, 1),
		  STEP(STORE, NOISE, 3), STEP(UNLOCK, MUTEX, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	preempt(&at, 0, 2);
	explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 0), sim_pc(1, 1));
	assert_race(&at, 1, sim_pc(1, 2), sim_pc(0, 4));
}

static void test_check_and_use_in_two_sections(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOCK, MUTEX, 0), STEP(CHECK, FLAG, 0), STEP(UNLOCK, MUTEX, 0),
		  STEP(LOCK, MUTEX, 0), STEP(ASSERT, FLAG, 0), STEP(UNLOCK, MUTEX, 0) },
		{ STEP(LOCK, MUTEX, 0), STEP(STORE, FLAG, 1), STEP(UNLOCK, MUTEX, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	preempt(&at, 0, 3);
	explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 1), sim_pc(1, 1));

	g_autofree char *text = explanation_text(at.ex);

	assert_contains(text, "comes between two critical sections of one call");
}

static void test_access_that_the_failure_forestalls(void **state)
{
	static const struct sim_program program = { {
		{ STEP(STORE, READY, 1), STEP(STORE, NOISE, 1), STEP(STORE, DATA, 1) },
		{ STEP(LOAD, NOISE, 0), STEP(CHECK, READY, 1), STEP(ASSERT, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	preempt(&at, 0, 1);
	explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 0), sim_pc(1, 1));
	assert_race(&at, 1, sim_pc(1, 2), sim_pc(0, 2));
	assert_true(g_array_index(at.ex->races, struct race, 1).second >= at.run->n_events);

	g_autofree char *text = explanation_text(at.ex);

	assert_contains(text, "(not reached)");
}

static void test_failure_with_no_preemption(void **state)
{
	static const struct sim_program program = { {
		{ STEP(STORE, NOISE, 1), STEP(STORE, DATA, 1), STEP(STORE, NOISE, 2) },
		{ STEP(LOAD, NOISE, 0), STEP(ASSERT, DATA, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	explain(&at, 1);
	assert_race(&at, 0, sim_pc(0, 1), sim_pc(1, 1));
}

static void test_two_preemptions(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, FLAG, 0), STEP(CHECK, FLAG, 1), STEP(ASSERT, DATA, 1) },
		{ STEP(STORE, FLAG, 1), STEP(STORE, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	preempt(&at, 0, 1);
	preempt(&at, 1, 1);
	explain(&at, 3);
	assert_race(&at, 0, sim_pc(0, 0), sim_pc(1, 0));
	assert_race(&at, 1, sim_pc(1, 0), sim_pc(0, 1));
	assert_race(&at, 2, sim_pc(0, 2), sim_pc(1, 1));
}

// The other thread stops at the lock, and makes its side of the first race only later.
static void test_preemption_inside_a_lock(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, NOISE, 0), STEP(CHECK, FLAG, 0), STEP(LOCK, MUTEX, 0),
		  STEP(STORE, FLAG, 1), STEP(STORE, DATA, 1), STEP(UNLOCK, MUTEX, 0) },
		{ STEP(STORE, NOISE, 1), STEP(CHECK, FLAG, 0), STEP(LOCK, MUTEX, 0),
		  STEP(STORE, FLAG, 1), STEP(ASSERT, DATA, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	preempt(&at, 0, 3);
	assert_ok(explanation_create(at.session, at.run, at.rules, &at.ex));
	assert_race(&at, 0, sim_pc(1, 1), sim_pc(0, 3));
	array_each(struct race, race, at.ex->races)
		assert_int_not_equal(at.ex->run->events[race->first].pc, sim_pc(0, 0));
}

// The first preemption only lets the other thread get to its own, and has no edge.
static void test_preemption_that_only_hands_over(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, DATA, 0), STEP(LOAD, NOISE, 0), STEP(STORE, FLAG, 1),
		  STEP(STORE, FLAG, 2) },
		{ STEP(STORE, NOISE, 1), STEP(CHECK, FLAG, 1), STEP(ASSERT, READY, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	preempt(&at, 0, 1);
	preempt(&at, 1, 1);
	preempt(&at, 0, 3);
	explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 2), sim_pc(1, 1));
	assert_race(&at, 1, sim_pc(1, 1), sim_pc(0, 3));
}

static void test_write_that_changes_nothing(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, FLAG, 0), STEP(ASSERT, DATA, 0) },
		{ STEP(STORE, FLAG, 0), STEP(STORE, FLAG, 1), STEP(STORE, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	preempt(&at, 0, 1);
	explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 0), sim_pc(1, 1));
}

static void test_bug_that_is_no_race(void **state)
{
	static const struct sim_program program = { {
		{ STEP(STORE, NOISE, 1), STEP(STORE, NOISE, 2) },
		{ STEP(LOAD, NOISE, 0), STEP(ASSERT, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	explain(&at, 0);
}

static unsigned add_noise(GRand *random, struct sim_step *steps, unsigned count)
{
	for (unsigned left = g_rand_int_range(random, 0, 15); left--;)
		steps[count++] = (struct sim_step){ g_rand_boolean(random) ? SIM_LOAD : SIM_STORE,
						    NOISE + g_rand_int_range(random, 0, 3), left };
	return count;
}

// However many bystanders conflict, and wherever in its window the preemption is.
static void test_bystanders_are_never_blamed(void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);

	for (unsigned round = 0; round < 100; round++) {
		struct sim_program program = {};
		unsigned check = add_noise(random, program.threads[0], 0);
		unsigned use = add_noise(random, program.threads[0], check + 1);
		unsigned store = add_noise(random, program.threads[1], 0);

		program.threads[0][check] = (struct sim_step)STEP(CHECK, FLAG, 0);
		program.threads[0][use] = (struct sim_step)STEP(ASSERT, FLAG, 0);
		program.threads[1][store] = (struct sim_step)STEP(STORE, FLAG, 1);
		add_noise(random, program.threads[1], store + 1);

		g_auto(scene) at = scene_of(&program);

		preempt(&at, 0, g_rand_int_range(random, check + 1, use + 1));
		explain(&at, 2);
		assert_race(&at, 0, sim_pc(0, check), sim_pc(1, store));
		assert_race(&at, 1, sim_pc(1, store), sim_pc(0, use));
		assert_in_range(at.ex->runs, 2, 14);
		array_each(struct race, race, at.ex->races) {
			g_autoptr(GArray) rules =
				race_flip_rules(at.run, at.rules, race->first, race->second);
			g_autoptr(run) flipped = NULL;

			assert_ok(session_confirm(at.session, rules, &flipped));
			assert_null(flipped->title);
			assert_int_equal(race_order(at.run, race->first, race->second, flipped),
					 RACE_ORDER_FLIPPED);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_unlocked_check_comes_before_locked_use),
		cmocka_unit_test(test_check_and_use_in_two_sections),
		cmocka_unit_test(test_access_that_the_failure_forestalls),
		cmocka_unit_test(test_failure_with_no_preemption),
		cmocka_unit_test(test_two_preemptions),
		cmocka_unit_test(test_preemption_inside_a_lock),
		cmocka_unit_test(test_preemption_that_only_hands_over),
		cmocka_unit_test(test_write_that_changes_nothing),
		cmocka_unit_test(test_bug_that_is_no_race),
		cmocka_unit_test(test_bystanders_are_never_blamed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
