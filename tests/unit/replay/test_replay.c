// SPDX-License-Identifier: GPL-2.0-or-later
// Capture, replay and verify on the simulated machine. A step is known by its position there, so
// the programs have spare steps, which a "patch" turns into locks.
#include "verify/verify.h"
#include "sim.h"
#include "unit.h"

enum {
	COUNT,
	FLAG,
	VALUE,
	LOCK,
	OTHER_LOCK,
	PRIVATE
};

#define SPARE(thread) { SIM_LOAD, PRIVATE + (thread) }

// The first thread checks FLAG and then relies on VALUE. The second sets both. COUNT is a
// reference count: it conflicts, and has no part in the race.
enum {
	R_COUNT,
	R_MARGIN,
	R_BEFORE,
	R_CHECK,
	R_BETWEEN,
	R_USE,
	R_AFTER
};
enum {
	W_COUNT,
	W_BEFORE,
	W_FLAG,
	W_VALUE,
	W_AFTER
};
static const struct sim_program buggy = { {
	{ { SIM_STORE, COUNT, 1 },
	  SPARE(0),
	  SPARE(0),
	  { SIM_CHECK, FLAG, 0 },
	  SPARE(0),
	  { SIM_ASSERT, VALUE, 0 },
	  SPARE(0) },
	{ { SIM_STORE, COUNT, 2 },
	  SPARE(1),
	  { SIM_STORE, FLAG, 1 },
	  { SIM_STORE, VALUE, 1 },
	  SPARE(1) },
} };

static struct trace *record(const struct sim_program *program, enum sect_policy policy)
{
	g_autoptr(session) session = sim_session(program, 1);
	g_autoptr(search_result) found = NULL;
	const struct search_opts opts = {
		.policy = policy, .max_runs = 2000, .keep_scope = true, .quiet = true
	};
	g_autoptr(trace) captured = NULL;

	assert_ok(search_schedules(session, &opts, &found));
	assert_int_equal(found->verdict, VERDICT_FAILURE);
	assert_ok(trace_capture(session, found->run, found->rules, "any", 0, &captured));

	g_autoptr(GBytes) bytes = trace_encode(captured, NULL);

	return trace_decode(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL);
}

static struct trace_switch *preemption_of(struct trace *trace)
{
	array_each(struct trace_switch, sw, trace->switches)
		if (sw->preemption)
			return sw;
	fail();
	return NULL;
}

// Returns the replay's description.
static char *assert_replays(const struct sim_program *program, const struct trace *trace,
			    enum fidelity fidelity, enum verdict verdict)
{
	g_autoptr(session) session = sim_session(program, 3);
	g_autoptr(replay) replay = NULL;
	struct replay_tally tally;

	assert_ok(replay_trace(session, trace, &replay));
	assert_ok(replay_repeat(session, replay, 8, &tally));
	assert_string_equal(fidelity_name(replay->fidelity), fidelity_name(fidelity));
	assert_string_equal(verdict_name(replay->verdict), verdict_name(verdict));
	assert_int_equal(tally.repeated, 8);
	assert_int_equal(tally.failures, verdict == VERDICT_FAILURE ? 8 : 0);
	return replay_describe(replay);
}

#define assert_replay_says(program, trace, fidelity, verdict, part)                         \
	do {                                                                                \
		g_autofree char *said_ = assert_replays(program, trace, fidelity, verdict); \
		assert_contains(said_, part);                                               \
	} while (0)

static void make_foreign(struct trace *trace)
{
	trace->kernel.id = "another";
	array_each(struct trace_switch, sw, trace->switches)
		sw->key = ~sw->key;
}

static void every_policy_replays(void **state)
{
	for (enum sect_policy policy = SECT_POLICY_RULES; policy < SECT_POLICY_NONE; policy++) {
		g_autoptr(trace) trace = record(&buggy, policy);

		assert_replay_says(&buggy, trace, FIDELITY_EXACT, VERDICT_FAILURE, "exact");
		make_foreign(trace);
		assert_replay_says(&buggy, trace, FIDELITY_ANCHORED, VERDICT_FAILURE,
				   "another kernel");
	}
}

static void an_altered_trace_diverges(void **state)
{
	g_autoptr(trace) trace = record(&buggy, SECT_POLICY_RULES);
	struct trace_switch *sw = preemption_of(trace), original = *sw;

	sw->key++;
	assert_replay_says(&buggy, trace, FIDELITY_DIVERGED, VERDICT_INCONCLUSIVE,
			   "passed that place without a switch");
	*sw = original;
	sw->at.nth++;
	assert_replay_says(&buggy, trace, FIDELITY_DIVERGED, VERDICT_FAILURE, "visit 2");
	*sw = original;
	sw->next = "thread 9";
	assert_replay_says(&buggy, trace, FIDELITY_DIVERGED, VERDICT_FAILURE, "then thread 9");
	*sw = original;
	g_array_set_size(trace->switches, 0);
	assert_replay_says(&buggy, trace, FIDELITY_DIVERGED, VERDICT_INCONCLUSIVE,
			   "ending in no failure");
}

static void a_lost_anchor_is_searched_for_and_never_clean(void **state)
{
	g_autoptr(trace) trace = record(&buggy, SECT_POLICY_RULES);
	struct sim_program fixed = buggy;

	make_foreign(trace);
	preemption_of(trace)->at.call = "read";
	assert_replay_says(&buggy, trace, FIDELITY_DIVERGED, VERDICT_FAILURE, "a schedule near");
	fixed.threads[0][R_USE].op = SIM_LOAD;
	assert_replay_says(&fixed, trace, FIDELITY_DIVERGED, VERDICT_INCONCLUSIVE,
			   "did not make that call");
}

static void another_title_is_not_the_failure(void **state)
{
	g_autoptr(trace) trace = record(&buggy, SECT_POLICY_RULES);

	trace->outcome.title = "WARNING in f";
	assert_replay_says(&buggy, trace, FIDELITY_EXACT, VERDICT_INCONCLUSIVE, "exact");
}

static void large_files_are_kept_by_their_hash(void **state)
{
	g_autoptr(program) original = program_new(PROGRAM_BINARY, "a/b"), back = NULL;
	g_autoptr(GBytes) large = g_bytes_new_take(g_malloc0(17 << 20), 17 << 20);
	g_autoptr(GBytes) small = g_bytes_new("x", 1);
	g_autoptr(trace) trace = trace_new();

	program_add_file(original, "/small", GUEST_FILE, 0600, small);
	program_add_file(original, "/sect/disk0", GUEST_DISK, 0600, large);
	trace_set_program(trace, original, &(struct sect_scope){ .linger_ms = 7 });
	assert_string_equal(trace->program.name, "b");
	assert_int_equal(trace_get_scope(trace).linger_ms, 7);
	assert_fails(trace_get_program(trace, NULL, &back), "/sect/disk0 (17825792 bytes)");
	assert_ok(trace_get_program(trace, original, &back));
	assert_true(g_bytes_equal(((struct guest_file *)back->files->pdata[0])->data, small));
	assert_true(g_bytes_equal(((struct guest_file *)back->files->pdata[1])->data, large));
}

static void assert_verifies(const struct sim_program *before, const struct sim_program *after,
			    const char *outcome, const char *evidence)
{
	g_autoptr(trace) trace = record(before, SECT_POLICY_RULES);
	g_autoptr(session) old = sim_session(before, 1), new = sim_session(after, 1);
	g_autoptr(verify_control) control = NULL;
	g_autoptr(verify_result) result = NULL;

	assert_ok(verify_control_run(old, trace, &control));
	make_foreign(control->trace);
	assert_ok(verify_kernel(new, control, NULL, &result));
	if (!streq(verify_outcome_name(result->outcome), outcome) ||
	    !streq(result->evidence, evidence))
		fail_msg("%s: %s", verify_outcome_name(result->outcome), result->reason);
	assert_int_equal(result->verdict == VERDICT_CLEAN, streq(outcome, "fixed"));
}

static void lock_reader(struct sim_program *program, unsigned lock)
{
	program->threads[0][R_BEFORE] = (struct sim_step){ SIM_LOCK, lock };
	program->threads[0][R_AFTER] = (struct sim_step){ SIM_UNLOCK, lock };
}

static void lock_writer(struct sim_program *program, unsigned lock)
{
	program->threads[1][W_BEFORE] = (struct sim_step){ SIM_LOCK, lock };
	program->threads[1][W_AFTER] = (struct sim_step){ SIM_UNLOCK, lock };
}

static void make_atomic(struct sim_program *program, unsigned first, unsigned last)
{
	for (unsigned i = first; i <= last; i++)
		program->threads[0][i].atomic = true;
}

static void a_common_lock_is_a_fix(void **state)
{
	struct sim_program patched = buggy;

	lock_reader(&patched, LOCK);
	lock_writer(&patched, LOCK);
	assert_verifies(&buggy, &patched, "fixed", "lock");
	make_atomic(&patched, R_CHECK, R_USE);
	assert_verifies(&buggy, &patched, "fixed", "lock");
}

static void a_harmless_order_or_an_absent_access_is_a_fix(void **state)
{
	struct sim_program harmless = buggy, elsewhere = buggy, gone = buggy;

	harmless.threads[0][R_USE].op = SIM_LOAD;
	assert_verifies(&buggy, &harmless, "fixed", "harmless");
	elsewhere.threads[0][R_USE].cell = PRIVATE;
	assert_verifies(&buggy, &elsewhere, "fixed", "gone");
	gone.threads[1][W_VALUE].op = SIM_END;
	assert_verifies(&buggy, &gone, "fixed", "gone");
}

static void a_lock_on_one_side_or_the_wrong_one_still_fails(void **state)
{
	struct sim_program patched = buggy;

	assert_verifies(&buggy, &patched, "still-fails", NULL);
	lock_reader(&patched, LOCK);
	assert_verifies(&buggy, &patched, "still-fails", NULL);
	lock_writer(&patched, OTHER_LOCK);
	assert_verifies(&buggy, &patched, "still-fails", NULL);
}

static void a_narrower_window_still_fails(void **state)
{
	struct sim_program early = buggy, late = buggy;

	make_atomic(&early, R_CHECK, R_BETWEEN);
	assert_verifies(&buggy, &early, "still-fails", NULL);
	make_atomic(&late, R_USE, R_USE);
	assert_verifies(&buggy, &late, "still-fails", NULL);
}

static void an_atomic_window_is_no_fix(void **state)
{
	struct sim_program patched = buggy;

	make_atomic(&patched, R_CHECK, R_USE);
	assert_verifies(&buggy, &patched, "cannot-tell", NULL);
	lock_reader(&patched, LOCK);
	assert_verifies(&buggy, &patched, "cannot-tell", NULL);
	lock_writer(&patched, OTHER_LOCK);
	assert_verifies(&buggy, &patched, "cannot-tell", NULL);
}

// The second thread fails before the first goes on, so the window has no closing conflict.
static void an_atomic_window_with_one_edge_is_no_fix(void **state)
{
	struct sim_program program = buggy;

	program.threads[0][R_CHECK] = (struct sim_step){ SIM_STORE, FLAG, 1 };
	program.threads[0][R_USE] = (struct sim_step){ SIM_STORE, FLAG, 0 };
	program.threads[1][W_FLAG] = (struct sim_step){ SIM_ASSERT, FLAG, 0 };

	struct sim_program patched = program;

	make_atomic(&patched, R_CHECK, R_USE);
	assert_verifies(&program, &patched, "cannot-tell", NULL);
}

// Each thread checks that the other has not been there, and the first is made atomic.
static void the_other_side_is_swept_too(void **state)
{
	const struct sim_program program = { {
		{ SPARE(0), { SIM_CHECK, FLAG, 0 }, { SIM_STORE, VALUE, 1 } },
		{ { SIM_CHECK, VALUE, 0 },
		  { SIM_STORE, FLAG, 1 },
		  SPARE(1),
		  { SIM_ASSERT, VALUE, 0 } },
	} };
	struct sim_program patched = program;

	make_atomic(&patched, 1, 2);
	assert_verifies(&program, &patched, "still-fails", NULL);
}

static void a_hang_is_no_fix(void **state)
{
	struct sim_program patched = buggy;

	lock_reader(&patched, LOCK);
	lock_writer(&patched, LOCK);
	patched.threads[0][R_AFTER].op = SIM_END;
	assert_verifies(&buggy, &patched, "cannot-tell", NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_policy_replays),
		cmocka_unit_test(an_altered_trace_diverges),
		cmocka_unit_test(a_lost_anchor_is_searched_for_and_never_clean),
		cmocka_unit_test(another_title_is_not_the_failure),
		cmocka_unit_test(large_files_are_kept_by_their_hash),
		cmocka_unit_test(a_common_lock_is_a_fix),
		cmocka_unit_test(a_harmless_order_or_an_absent_access_is_a_fix),
		cmocka_unit_test(a_lock_on_one_side_or_the_wrong_one_still_fails),
		cmocka_unit_test(a_narrower_window_still_fails),
		cmocka_unit_test(an_atomic_window_is_no_fix),
		cmocka_unit_test(an_atomic_window_with_one_edge_is_no_fix),
		cmocka_unit_test(the_other_side_is_swept_too),
		cmocka_unit_test(a_hang_is_no_fix),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
