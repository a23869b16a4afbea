// SPDX-License-Identifier: GPL-2.0-or-later
// The policies, the search and minimising, on the simulated machine.
#include "unit.h"

#include "analysis/coverage.h"
#include "minimize/minimize.h"
#include "run/fail_on.h"
#include "search/search.h"
#include "sim.h"

enum {
	FLAG,
	POINTER,
	COUNT,
	OWN_A,
	OWN_B,
	MUTEX
};

#define NOISE(cell)                                 \
	{ SIM_LOAD, cell }, { SIM_STORE, cell, 1 }, \
	{                                           \
		SIM_LOAD, cell                      \
	}

static const struct sim_program check_then_use = { {
	{ NOISE(OWN_A), { SIM_CHECK, FLAG, 0 }, NOISE(OWN_A), { SIM_ASSERT, POINTER, 0 } },
	{ NOISE(OWN_B), { SIM_STORE, FLAG, 1 }, { SIM_STORE, POINTER, 1 }, NOISE(OWN_B) },
} };

static const struct sim_program second_goes_first = { {
	{ { SIM_STORE, FLAG, 1 }, { SIM_STORE, POINTER, 1 } },
	{ { SIM_CHECK, FLAG, 0 }, { SIM_ASSERT, POINTER, 0 } },
} };

// The first thread must see the second half way, and have been half way itself.
static const struct sim_program two_windows = { {
	{ { SIM_CHECK, FLAG, 0 }, NOISE(OWN_A), { SIM_ASSERT, POINTER, 0 } },
	{ { SIM_STORE, FLAG, 1 },
	  { SIM_STORE, POINTER, 1 },
	  NOISE(OWN_B),
	  { SIM_STORE, POINTER, 0 } },
} };

static const struct sim_program locked = { {
	{ { SIM_LOCK, MUTEX },
	  { SIM_STORE, COUNT, 1 },
	  { SIM_ASSERT, COUNT, 1 },
	  { SIM_UNLOCK, MUTEX } },
	{ { SIM_LOCK, MUTEX },
	  { SIM_STORE, COUNT, 2 },
	  { SIM_ASSERT, COUNT, 2 },
	  { SIM_UNLOCK, MUTEX } },
} };

static const struct sim_program deadlock = { {
	{ { SIM_LOCK, MUTEX }, { SIM_LOCK, FLAG }, { SIM_UNLOCK, FLAG }, { SIM_UNLOCK, MUTEX } },
	{ { SIM_LOCK, FLAG }, { SIM_LOCK, MUTEX }, { SIM_UNLOCK, MUTEX }, { SIM_UNLOCK, FLAG } },
} };

static const enum sect_policy random_policies[] = { SECT_POLICY_RW, SECT_POLICY_RP, SECT_POLICY_PCT,
						    SECT_POLICY_POS };

static struct search_result *search(const struct sim_program *program, struct search_opts opts,
				    unsigned slots)
{
	g_autoptr(session) session = sim_session(program, slots);
	struct search_result *result = NULL;

	opts.quiet = true;
	assert_ok(search_schedules(session, &opts, &result));
	return result;
}

static void expect_failure(const struct sim_program *program, unsigned preemptions,
			   unsigned within_runs)
{
	g_autoptr(search_result) result = search(program, (struct search_opts){ 0 }, 1);

	assert_int_equal(result->verdict, VERDICT_FAILURE);
	assert_true(result->run->fresh);
	assert_int_equal(run_preemptions(result->run), preemptions);
	assert_in_range(result->runs, 2, within_runs);
}

static void conflict_policy_uses_fewest_preemptions(void **state)
{
	expect_failure(&check_then_use, 1, 6);
	expect_failure(&second_goes_first, 1, 6);
	expect_failure(&two_windows, 2, 40);
}

static void locked_program_is_clean(void **state)
{
	g_autoptr(search_result) result = search(&locked, (struct search_opts){ 0 }, 2);

	assert_int_equal(result->verdict, VERDICT_CLEAN);
	assert_true(result->exhausted);
	assert_true(result->run->fresh);
	assert_true(coverage_count(result->coverage).seen > 0);
	assert_int_equal(coverage_count(result->coverage).reversed,
			 coverage_count(result->coverage).seen);
}

static void no_budget_makes_a_live_race_clean(void **state)
{
	const struct sim_program *const live[] = { &check_then_use, &second_goes_first,
						   &two_windows };

	for (size_t i = 0; i < G_N_ELEMENTS(live); i++) {
		for (unsigned runs = 1; runs < 40; runs++) {
			g_autoptr(search_result) result = search(
				live[i], (struct search_opts){ .max_runs = runs }, 1 + runs % 2);

			assert_int_not_equal(result->verdict, VERDICT_CLEAN);
			if (result->verdict == VERDICT_INCONCLUSIVE)
				assert_contains(result->reason, "still to try");
		}
	}
}

static void only_an_order_that_a_run_showed_is_counted(void **state)
{
	g_autoptr(search_result) result = search(&locked, (struct search_opts){ .max_runs = 1 }, 1);
	const struct conflict_counts counts = coverage_count(result->coverage);

	assert_int_equal(result->verdict, VERDICT_INCONCLUSIVE);
	assert_int_equal(counts.reversed, 0);
	assert_int_equal(counts.untried, counts.seen);
}

static void budget_is_used_in_full(void **state)
{
	g_autoptr(search_result) result =
		search(&locked, (struct search_opts){ .max_runs = 300 }, 2);

	assert_int_equal(result->verdict, VERDICT_CLEAN);
	assert_int_equal(result->runs, 300);
}

static void expect_inconclusive(const struct sim_program *program, struct search_opts opts,
				const char *reason)
{
	g_autoptr(search_result) result = search(program, opts, 1);

	assert_int_equal(result->verdict, VERDICT_INCONCLUSIVE);
	assert_contains(result->reason, reason);
}

static void doubts_are_never_clean(void **state)
{
	static const struct sim_program apart = { { { NOISE(OWN_A) }, { NOISE(OWN_B) } } };

	expect_inconclusive(&apart, (struct search_opts){ 0 }, "never shared memory");
	expect_inconclusive(&deadlock, (struct search_opts){ 0 }, "hangs");
	expect_inconclusive(&deadlock, (struct search_opts){ 0 }, "--fail-on hang");
	expect_inconclusive(&check_then_use, (struct search_opts){ .title = "WARNING in f" },
			    "only other failures");
}

static void a_hang_is_a_failure_when_asked(void **state)
{
	g_autoptr(search_result) result =
		search(&deadlock, (struct search_opts){ .scope_flags = RUN_FAIL_ON_HANG }, 1);

	assert_int_equal(result->verdict, VERDICT_FAILURE);
	assert_string_equal(result->run->title, RUN_HANG_TITLE);
	assert_int_equal(run_preemptions(result->run), 1);
}

static void atomic_conflict_is_listed(void **state)
{
	static const struct sim_program atomic = { {
		{ { SIM_STORE, COUNT, 1, true }, { SIM_ASSERT, COUNT, 1, true } },
		{ { SIM_STORE, COUNT, 2, true } },
	} };
	g_autoptr(search_result) result = search(&atomic, (struct search_opts){ 0 }, 1);

	assert_int_equal(result->verdict, VERDICT_INCONCLUSIVE);
	assert_contains(result->reason, "out of reach");
	assert_int_equal(result->coverage->unreachable->len, 1);
}

static void same_seed_gives_same_search(void **state)
{
	for (size_t i = 0; i < G_N_ELEMENTS(random_policies); i++) {
		struct search_opts opts = { .policy = random_policies[i],
					    .seed = 7,
					    .max_runs = 2000 };
		g_autoptr(search_result) first = search(&two_windows, opts, 2);
		g_autoptr(search_result) again = search(&two_windows, opts, 2);

		assert_int_equal(first->verdict, VERDICT_FAILURE);
		assert_int_equal(first->runs, again->runs);
		assert_int_equal(first->run->hash, again->run->hash);
	}
}

static void fill_at_random(struct sim_program *program, GRand *rand)
{
	for (int thread = 0, threads = g_rand_int_range(rand, 2, SIM_THREADS + 1); thread < threads;
	     thread++) {
		struct sim_step *step = program->threads[thread];

		for (int i = g_rand_int_range(rand, 1, 8); i; i--) {
			bool with_lock = g_rand_boolean(rand);

			if (with_lock)
				*step++ = (struct sim_step){ SIM_LOCK, MUTEX };
			*step++ = (struct sim_step){ g_rand_boolean(rand) ? SIM_LOAD : SIM_STORE,
						     g_rand_int_range(rand, 0, MUTEX),
						     g_rand_int(rand) };
			if (with_lock)
				*step++ = (struct sim_step){ SIM_UNLOCK, MUTEX };
		}
	}
}

static void every_random_run_replays_from_its_rules(void **state)
{
	for (unsigned seed = 0; seed < 400; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		struct sim_program program = { 0 };

		fill_at_random(&program, rand);

		g_autoptr(session) session = sim_session(&program, 1);
		const struct run_job job = { .policy = random_policies[seed % 4],
					     .seed = seed,
					     .pct_depth = 3,
					     .pct_length = 30 };
		g_autoptr(run) drawn = NULL, replayed = NULL;

		assert_ok(runner_run(session->runner, &job, &drawn));

		g_autoptr(GArray) rules = run_schedule(drawn);

		assert_ok(session_confirm(session, rules, &replayed));
		if (drawn->end != SECT_END_EXITED || replayed->hash != drawn->hash)
			fail_msg("seed %u does not replay", seed);
	}
}

// PCT promises a bug of depth d in a run of k steps and n threads with probability 1/(n k^(d-1)).
static void pct_keeps_its_promise(void **state)
{
	const unsigned steps = 18, runs = 2000;
	g_autoptr(session) session = sim_session(&check_then_use, 1);
	unsigned failures = 0;

	for (unsigned seed = 0; seed < runs; seed++) {
		const struct run_job job = {
			.policy = SECT_POLICY_PCT, .seed = seed, .pct_depth = 2, .pct_length = steps
		};
		g_autoptr(run) run = NULL;

		assert_ok(runner_run(session->runner, &job, &run));
		assert_in_range(run_preemptions(run), 0, 1);
		failures += !!run->title;
	}
	assert_in_range(failures, runs / (2 * steps), runs / 2);
}

static void random_walk_is_fair(void **state)
{
	g_autoptr(session) session = sim_session(&check_then_use, 1);
	unsigned second_first = 0;

	for (unsigned seed = 0; seed < 1000; seed++) {
		const struct run_job job = { .policy = SECT_POLICY_RW, .seed = seed };
		g_autoptr(run) run = NULL;

		assert_ok(runner_run(session->runner, &job, &run));
		second_first += run->switches[0].index == 0;
	}
	assert_in_range(second_first, 440, 560);
}

static void expect_minimal(const struct sim_program *program, unsigned preemptions)
{
	for (unsigned seed = 0; seed < 10; seed++) {
		g_autoptr(session) session = sim_session(program, 2);
		g_autoptr(search_result) result = NULL;
		unsigned runs = 0;

		assert_ok(search_schedules(
			session, &(struct search_opts){ SECT_POLICY_RW, seed, 5000 }, &result));
		assert_int_equal(result->verdict, VERDICT_FAILURE);
		assert_ok(minimize_schedule(session, &result->run, &result->rules, &runs));
		assert_non_null(result->run->title);
		assert_true(result->run->fresh);
		assert_int_equal(run_preemptions(result->run), preemptions);
	}
}

static void random_walks_minimise(void **state)
{
	expect_minimal(&check_then_use, 1);
	expect_minimal(&two_windows, 2);
}

static void search_slides_a_given_schedule(void **state)
{
	g_autoptr(session) session = sim_session(&check_then_use, 1);
	g_autoptr(run) plain = NULL;
	g_autoptr(GArray) too_early = rules_new();

	assert_ok(session_try(session, NULL, &plain));
	assert_int_equal(plain->events[4].pc, sim_pc(0, 3));
	g_array_append_vals(too_early, &(struct sect_rule){ .key = plain->events[4].key }, 1);

	g_autoptr(search_result) result =
		search(&check_then_use, (struct search_opts){ .around = too_early }, 1);

	assert_int_equal(result->verdict, VERDICT_FAILURE);
	assert_int_equal(result->run->switches[0].at.pc, sim_pc(0, 4));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(conflict_policy_uses_fewest_preemptions),
		cmocka_unit_test(locked_program_is_clean),
		cmocka_unit_test(no_budget_makes_a_live_race_clean),
		cmocka_unit_test(only_an_order_that_a_run_showed_is_counted),
		cmocka_unit_test(a_hang_is_a_failure_when_asked),
		cmocka_unit_test(budget_is_used_in_full),
		cmocka_unit_test(doubts_are_never_clean),
		cmocka_unit_test(atomic_conflict_is_listed),
		cmocka_unit_test(same_seed_gives_same_search),
		cmocka_unit_test(every_random_run_replays_from_its_rules),
		cmocka_unit_test(pct_keeps_its_promise),
		cmocka_unit_test(random_walk_is_fair),
		cmocka_unit_test(random_walks_minimise),
		cmocka_unit_test(search_slides_a_given_schedule),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
