// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/window.h"
#include "render/render.h"
#include "scene.h"
#include "unit.h"

enum {
	FLAG,
	DATA,
	MUTEX,
	NOISE,
	READY
};

#define POINTER 0xffff888000100000ULL

static void test_unlocked_check_comes_before_locked_use(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, FLAG, 0), STEP(STORE, NOISE, 1), STEP(LOCK, MUTEX, 0),
		  STEP(STORE, NOISE, 2), STEP(ASSERT, DATA, 0), STEP(UNLOCK, MUTEX, 0) },
		{ STEP(LOCK, MUTEX, 0), STEP(STORE, FLAG, 1), STEP(STORE, DATA, 1),
		  STEP(STORE, NOISE, 3), STEP(UNLOCK, MUTEX, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 2);
	scene_explain(&at, 2);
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

	scene_preempt(&at, 0, 3);
	scene_explain(&at, 2);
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

	scene_preempt(&at, 0, 1);
	scene_explain(&at, 2);
	// The flag only opens the path.
	assert_race(&at, 0, sim_pc(1, 2), sim_pc(0, 2));
	assert_race(&at, 1, sim_pc(0, 0), sim_pc(1, 1));
	assert_true(g_array_index(at.ex->races, struct race, 0).second >= at.run->n_events);

	g_autofree char *text = explanation_text(at.ex);

	assert_contains(text, "(not reached)");
	assert_contains(text, "\nPublication before initialisation\n");
}

static void test_failure_with_no_preemption(void **state)
{
	static const struct sim_program program = { {
		{ STEP(STORE, NOISE, 1), STEP(STORE, DATA, 1), STEP(STORE, NOISE, 2) },
		{ STEP(LOAD, NOISE, 0), STEP(ASSERT, DATA, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_explain(&at, 1);
	assert_race(&at, 0, sim_pc(0, 1), sim_pc(1, 1));
}

static void test_two_preemptions(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, FLAG, 0), STEP(CHECK, FLAG, 1), STEP(ASSERT, DATA, 1) },
		{ STEP(STORE, FLAG, 1), STEP(STORE, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 1);
	scene_preempt(&at, 1, 1);
	scene_explain(&at, 3);
	assert_race(&at, 0, sim_pc(0, 2), sim_pc(1, 1));
	assert_race(&at, 1, sim_pc(0, 0), sim_pc(1, 0));
	assert_race(&at, 2, sim_pc(1, 0), sim_pc(0, 1));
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

	scene_preempt(&at, 0, 3);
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

	scene_preempt(&at, 0, 1);
	scene_preempt(&at, 1, 1);
	scene_preempt(&at, 0, 3);
	scene_explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 2), sim_pc(1, 1));
	assert_race(&at, 1, sim_pc(1, 1), sim_pc(0, 3));
}

// Two readers set one busy flag, one of them clears it, and a third thread goes ahead.
static void test_third_thread_clears_the_guard(void **state)
{
	static const struct sim_program program = { {
		{ STEP(STORE, FLAG, 1), STEP(CHECK, READY, 0), STEP(ASSERT, DATA, 0) },
		{ STEP(STORE, FLAG, 1), STEP(LOAD, NOISE, 0), STEP(STORE, FLAG, 0) },
		{ STEP(CHECK, FLAG, 0), STEP(STORE, READY, 1), STEP(STORE, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 2);
	scene_explain(&at, 3);
	assert_race(&at, 0, sim_pc(1, 2), sim_pc(2, 0));

	const struct diagnosis *diagnosis = (void *)at.ex->diagnoses->data;
	g_autofree char *diagram = explanation_diagram(at.ex);

	assert_int_equal(diagnosis->kind, BUG_OVERWRITTEN_GUARD);
	assert_int_equal(diagnosis->events[0]->pc, sim_pc(0, 0));
	assert_contains(diagram, "main 2");
	assert_contains(diagram, "main 3");
}

static void test_write_that_changes_nothing(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, FLAG, 0), STEP(ASSERT, DATA, 0) },
		{ STEP(STORE, FLAG, 0), STEP(STORE, FLAG, 1), STEP(STORE, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 1);
	scene_explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 0), sim_pc(1, 1));
}

static void test_bug_that_is_no_race(void **state)
{
	static const struct sim_program program = { {
		{ STEP(STORE, NOISE, 1), STEP(STORE, NOISE, 2) },
		{ STEP(LOAD, NOISE, 0), STEP(ASSERT, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_explain(&at, 0);
}

// Only the lock's own bookkeeping conflicts with what the other thread does before it sleeps.
static void test_other_thread_sleeps_with_the_lock(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, READY, 0), STEP(CHECK, FLAG, 0), STEP(LOCK, MUTEX, 0),
		  STEP(STORE, NOISE, 1), STEP(ASSERT, FLAG, 0), STEP(UNLOCK, MUTEX, 0) },
		{ STEP(LOCK, MUTEX, 0), STEP(STORE, NOISE, 2), STEP(SLEEP, 0, 0),
		  STEP(STORE, FLAG, 1), STEP(UNLOCK, MUTEX, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 1);
	scene_explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 1), sim_pc(1, 3));
	assert_race(&at, 1, sim_pc(1, 3), sim_pc(0, 4));
}

static void test_set_up_comes_after_tear_down(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, NOISE, 0), STEP(CHECK, FLAG, POINTER), STEP(ASSERT, DATA, 0) },
		{ STEP(STORE, FLAG, POINTER), STEP(STORE, FLAG, 0), STEP(STORE, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 1);
	scene_preempt(&at, 1, 1);
	scene_preempt(&at, 0, 2);
	scene_explain(&at, 3);
	assert_race(&at, 0, sim_pc(0, 1), sim_pc(1, 1));
	assert_race(&at, 2, sim_pc(1, 0), sim_pc(0, 1));
}

// The other thread reads back its own write in either order, so that read decides nothing.
static void test_lost_update_is_between_the_writes(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, DATA, 0), STEP(STORE, DATA, 1) },
		{ STEP(STORE, DATA, 5), STEP(LOAD, DATA, 0) },
		{ STEP(LOAD, NOISE, 0), STEP(ASSERT, DATA, 5, .hidden = true) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 1);
	scene_preempt(&at, 2, 0);
	scene_explain(&at, 2);
	assert_race(&at, 0, sim_pc(0, 0), sim_pc(1, 0));
	assert_race(&at, 1, sim_pc(1, 0), sim_pc(0, 1));
}

// What decides is the hidden word, which the switch passes together with the read.
static void test_read_of_the_same_value_is_not_confirmed(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, NOISE, 0), STEP(CHECK, FLAG, 0, .hidden = true), STEP(LOAD, READY, 0),
		  STEP(ASSERT, FLAG, 0, .hidden = true) },
		{ STEP(STORE, NOISE, 0), STEP(STORE, FLAG, 1, .hidden = true) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 2);
	scene_explain(&at, 1);
	assert_false(g_array_index(at.ex->races, struct race, 0).confirmed);

	g_autofree char *text = explanation_text(at.ex);

	assert_contains(text, "What ran meanwhile: main 2 (ioctl).");
	assert_null(strstr(text, "user memory"));
}

static void test_double_fetch_has_a_window(void **state)
{
	enum {
		FETCH = 20,
		REFETCH = 31,
		STEPS = 50
	};
	struct sim_program program = { { {}, { STEP(STORE, FLAG, 1, .hidden = true) } } };

	for (unsigned i = 0; i < STEPS; i++)
		program.threads[0][i] = (struct sim_step)STEP(LOAD, NOISE, 0);
	program.threads[0][FETCH] = (struct sim_step)STEP(CHECK, FLAG, 0, .hidden = true);
	program.threads[0][REFETCH] = (struct sim_step)STEP(ASSERT, FLAG, 0, .hidden = true);
	for (unsigned parked = FETCH + 1; parked < REFETCH; parked++) {
		g_auto(scene) at = scene_of(&program);

		scene_preempt(&at, 0, parked);
		scene_explain(&at, 0);
		assert_int_equal(at.ex->spans->len, 1);

		const struct span *span = (void *)at.ex->spans->data;
		g_autofree char *text = explanation_text(at.ex);

		assert_int_equal(span->opens->pc, sim_pc(0, FETCH - 1));
		// The run ends at the second fetch, so no later place is known.
		assert_null(span->closes);
		assert_contains(text, "as in a double fetch");
		assert_contains(text, "// the window opens\n");
		assert_contains(text, "<runs, with no logged call>\n");
	}
}

static void test_window_closes_before_the_failure(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, NOISE, 0), STEP(LOAD, NOISE, 0), STEP(LOAD, NOISE, 0),
		  STEP(CHECK, FLAG, 1, .hidden = true), STEP(LOAD, NOISE, 0),
		  STEP(ASSERT, DATA, 1) },
		{ STEP(STORE, FLAG, 1, .hidden = true) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 1);
	scene_explain(&at, 0);

	const struct span *span = (void *)at.ex->spans->data;

	assert_null(span->opens);
	assert_int_equal(span->closes->pc, sim_pc(0, 2));
}

static void test_second_read_is_told(void **state)
{
	static const struct sim_program program = { {
		{ STEP(CHECK, FLAG, 0), STEP(CHECK, DATA, 1), STEP(LOAD, FLAG, 0),
		  STEP(ASSERT, READY, 1) },
		{ STEP(STORE, FLAG, 7), STEP(STORE, DATA, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	scene_preempt(&at, 0, 1);
	scene_explain(&at, 2);

	g_autofree char *text = explanation_text(at.ex);

	assert_contains(text, "main reads it again and gets 0x7");
	assert_contains(text, "// reads [1] again, and gets another value\n");
}

static void test_program_has_its_say(void **state)
{
	static const struct sim_program program = { { { STEP(ASSERT, DATA, 1) } } };
	g_auto(scene) at = scene_of(&program);

	g_free(at.run->output);
	at.run->output = g_strdup("0\n1\n2\n3\n4\n5\n6\n7\n8\n9\ninput was lost\n");
	scene_explain(&at, 0);

	g_autofree char *text = explanation_text(at.ex);
	g_autoptr(json_t) json = explanation_json(at.ex);

	assert_contains(text, "\nThe program's output ends:\n  1\n");
	assert_contains(text, "\n  input was lost\n");
	assert_string_equal(json_string_value(json_object_get(json, "output")),
			    "1\n2\n3\n4\n5\n6\n7\n8\n9\ninput was lost");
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

		scene_preempt(&at, 0, g_rand_int_range(random, check + 1, use + 1));
		scene_explain(&at, 2);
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
		cmocka_unit_test(test_third_thread_clears_the_guard),
		cmocka_unit_test(test_write_that_changes_nothing),
		cmocka_unit_test(test_bug_that_is_no_race),
		cmocka_unit_test(test_other_thread_sleeps_with_the_lock),
		cmocka_unit_test(test_set_up_comes_after_tear_down),
		cmocka_unit_test(test_lost_update_is_between_the_writes),
		cmocka_unit_test(test_read_of_the_same_value_is_not_confirmed),
		cmocka_unit_test(test_double_fetch_has_a_window),
		cmocka_unit_test(test_window_closes_before_the_failure),
		cmocka_unit_test(test_second_read_is_told),
		cmocka_unit_test(test_program_has_its_say),
		cmocka_unit_test(test_bystanders_are_never_blamed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
