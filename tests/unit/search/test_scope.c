// SPDX-License-Identifier: GPL-2.0-or-later
// Scopes from the surveys of programs in the shapes that fuzzers generate.
#include <sys/syscall.h>

#include "abi/point.h"
#include "search/scope.h"
#include "search/scope_calls.h"
#include "unit.h"

#define ROOM 4096
#define COPIES 3

static const struct program any_program = { .kind = PROGRAM_C, .files = &(GPtrArray){ 0 } };

static struct run *probe_new(enum sect_end end)
{
	struct run *new = run_new();

	new->end = end;
	new->threads = g_new0(struct sect_thread, ROOM);
	new->calls = g_new0(struct sect_call, ROOM);
	new->threads[new->n_threads++] = (struct sect_thread){ 1, .parent = SECT_NO_THREAD };
	return new;
}

static void call(struct run *probe, unsigned thread, unsigned nr)
{
	probe->calls[probe->n_calls++] =
		(struct sect_call){ .nr = nr,
				    .thread = thread,
				    .result = 1,
				    .flags = call_is_waiting(nr) ? SECT_CALL_THREAD_SETUP : 0 };
}

static unsigned spawn(struct run *probe, unsigned parent, bool process)
{
	unsigned child = probe->n_threads++, ordinal = 0;

	for (unsigned i = 0; i < child; i++)
		ordinal += probe->threads[i].parent == parent;
	call(probe, parent, SYS_clone);
	probe->threads[child] = (struct sect_thread){
		.name = sect_mix(probe->threads[parent].name, ordinal),
		.ordinal = ordinal,
		.parent = parent,
		.process = process ? child : probe->threads[parent].process,
		.born_calls = probe->n_calls,
	};
	return child;
}

static void test_copies_of_a_forking_loop(void **state)
{
	g_autoptr(run) probe = probe_new(SECT_END_LOOP_SEEN);

	for (unsigned i = 0; i < COPIES; i++)
		spawn(probe, 0, true);
	call(probe, 2, SYS_getrandom); // as mkdtemp() does now and then
	for (unsigned copy = 1; copy <= COPIES; copy++)
		call(probe, copy, SYS_mkdir);
	for (unsigned i = 0; i < 3; i++) {
		call(probe, spawn(probe, spawn(probe, 1, true), false), SYS_socket);
		call(probe, 1, SYS_wait4);
	}

	struct scopes scopes = scopes_from_probe(probe, &any_program, 0);

	assert_int_equal(scopes.one.loops[0], probe->threads[1].name);
	assert_int_equal(scopes.one.flags, SECT_SCOPE_FROM_THREAD);
	assert_int_equal(scopes.two.loops[1], probe->threads[2].name);
	assert_true(scopes.has_two && !scopes.two.flags);

	// A script that runs one command three times is no loop: its verdict is still to come.
	const struct program script = { .kind = PROGRAM_SCRIPT, .files = any_program.files };

	scopes = scopes_from_probe(probe, &script, 0);
	assert_true(!scopes.one.loops[0] && scopes.one.max_calls > RUN_DEFAULT_MAX_CALLS);
}

static void test_copies_that_loop_without_forking(void **state)
{
	g_autoptr(run) probe = probe_new(SECT_END_CALL_BUDGET);
	struct sect_scope scope = scope_for_probe(&any_program, 0);
	unsigned workers[COPIES];

	for (unsigned i = 0; i < COPIES; i++)
		workers[i] = spawn(probe, spawn(probe, 0, true), false);
	for (unsigned i = 0; i < 600; i++)
		call(probe, workers[i % COPIES], SYS_socket + i / COPIES % 15);
	assert_true(scope_lengthen_probe(&scope, probe));
	assert_false(scope_lengthen_probe(&scope, probe));

	struct scopes scopes = scopes_from_probe(probe, &any_program, 0);
	g_autofree char *text = scope_describe(&scopes.one);

	assert_contains(text, "one copy of the program");
	assert_int_equal(scopes.one.loops[0], probe->threads[0].name);
	assert_true(scopes.one.max_calls >= 4 * 15);
	assert_true(!scopes.two.loops[0] && scopes.two.max_calls);
}

// Children that each make one keyctl. That of number @odd has @command, and @size for its third
// argument.
static struct run *forking(enum sect_end end, unsigned children, unsigned odd, unsigned command,
			   unsigned size)
{
	struct run *probe = probe_new(end);

	for (unsigned i = 0; i < children; i++) {
		call(probe, spawn(probe, 0, true), SYS_keyctl);
		probe->calls[probe->n_calls - 1].args[0] = i == odd ? command : 0;
		probe->calls[probe->n_calls - 1].args[2] = i == odd ? size : 0;
		call(probe, 0, SYS_wait4);
	}
	return probe;
}

static bool differs(struct run *made)
{
	g_autoptr(run) first = forking(SECT_END_LOOP_SEEN, 3, 0, 0, 0), longer = made;

	return scope_iterations_differ(first, longer);
}

static void test_one_iteration_stands_only_for_its_like(void **state)
{
	struct run *then_more = forking(SECT_END_EXITED, 20, 0, 0, 0);

	call(then_more, 0, SYS_bind);
	assert_true(differs(then_more));
	assert_true(differs(forking(SECT_END_EXITED, 6, 0, 0, 0)));
	assert_true(differs(forking(SECT_END_EXITED, 20, 19, 3, 0)));
	assert_true(differs(forking(SECT_END_EXITED, 20, 19, 0, 16)));
	assert_true(differs(forking(SECT_END_LOOP_SEEN, 32, 9, 3, 0)));
	assert_false(differs(forking(SECT_END_EXITED, 20, 0, 0, 0)));
	assert_false(differs(forking(SECT_END_LOOP_SEEN, 32, 0, 0, 0)));
}

// In each round the first thread makes a call before and after those of two others.
static unsigned budget_of_rounds(unsigned odd_round, bool join)
{
	g_autoptr(run) probe = probe_new(SECT_END_CALL_BUDGET);

	for (unsigned round = 0; round < 20; round++) {
		call(probe, 0, SYS_socket);

		unsigned a = spawn(probe, 0, false), b = spawn(probe, 0, false);

		call(probe, a, SYS_bind);
		call(probe, a, SYS_exit);
		call(probe, b, round == odd_round ? SYS_connect : SYS_listen);
		call(probe, b, join ? SYS_exit : SYS_pause);
		call(probe, 0, SYS_close);
	}
	return scopes_from_probe(probe, &any_program, 0).one.max_calls;
}

static void test_an_endless_loop_of_threads_is_cut_to_its_first_rounds(void **state)
{
	assert_int_equal(budget_of_rounds(UINT_MAX, true), 4 + 1);
	assert_int_equal(budget_of_rounds(2, true), 3 * 4 + 1);
	assert_true(budget_of_rounds(UINT_MAX, false) >= 48);
}

static void test_a_call_that_fills_the_log_is_left_untraced(void **state)
{
	g_autoptr(run) full = probe_new(SECT_END_LOG_FULL);
	struct sect_scope scope = { 0 };

	full->events = g_new0(struct sect_event, ROOM);
	for (unsigned i = 0; i < 100; i++) {
		call(full, 0, i == 7 ? SYS_mlockall : SYS_read);
		full->events[full->n_events++].call = i;
	}
	assert_false(scope_skip_huge_call(&scope, full));
	while (full->n_events < ROOM)
		full->events[full->n_events++].call = 7;
	assert_true(scope_skip_huge_call(&scope, full));
	assert_true(scope_skips_call(&scope, SYS_mlockall) && !scope_skips_call(&scope, SYS_read));

	g_autofree char *text = scope_describe(&scope);

	assert_contains(text, "no preemption points in mlockall");
}

static void test_a_long_set_up(void **state)
{
	g_autoptr(run) probe = probe_new(SECT_END_CALL_BUDGET);
	g_autoptr(run) cut = probe_new(SECT_END_CALL_BUDGET);
	struct sect_scope scope = scope_for_probe(&any_program, 0);

	for (unsigned i = 0; i < 1000; i++)
		call(probe, 0, SYS_sendto);
	assert_true(scope_lengthen_probe(&scope, probe));
	assert_true(scope_lengthen_probe(&scope, probe));
	assert_false(scope_lengthen_probe(&scope, probe));

	call(cut, 0, SYS_sendto);
	assert_null(scope_cut_call(probe, cut));
	call(probe, 0, SYS_keyctl);
	assert_int_equal(scope_cut_call(probe, cut)->nr, SYS_keyctl);
}

static void test_a_set_up_of_few_but_long_calls(void **state)
{
	g_autoptr(run) threaded = probe_new(SECT_END_EXITED), forking = probe_new(SECT_END_EXITED);
	struct sect_scope scope = { 0 };

	spawn(forking, 0, true);
	forking->threads[spawn(forking, 0, false)].born = 100000;
	assert_false(scope_skip_set_up(&scope, forking));
	threaded->threads[spawn(threaded, 0, false)].born = 1000;
	assert_false(scope_skip_set_up(&scope, threaded));
	threaded->threads[1].born = 100000;
	assert_true(scope_skip_set_up(&scope, threaded));
	assert_int_equal(scope.flags, SECT_SCOPE_FROM_THREAD);
	assert_false(scope_skip_set_up(&scope, threaded));
}

// A sandbox's process works for @worked_ms, and then starts a thread.
static struct sect_scope scope_after(unsigned worked_ms, bool parent_goes_on)
{
	g_autoptr(run) probe = probe_new(SECT_END_EXITED);
	unsigned thread = spawn(probe, spawn(probe, 0, true), false);

	probe->threads[thread].parent_worked_ms = worked_ms;
	call(probe, thread, SYS_socket);
	call(probe, 0, parent_goes_on ? SYS_bind : SYS_wait4);
	return scopes_from_probe(probe, &any_program, 0).one;
}

static void test_a_slow_set_up_is_saved_unless_an_older_task_goes_on(void **state)
{
	assert_int_equal(scope_after(1000, false).flags,
			 SECT_SCOPE_SAVED_SET_UP | SECT_SCOPE_ONCE | SECT_SCOPE_FROM_THREAD);
	assert_int_equal(scope_after(1000, false).loops[0], sect_mix(1, 0));
	assert_int_equal(scope_after(1, false).flags, 0);
	assert_int_equal(scope_after(1000, true).flags, 0);
}

static void test_letting_a_new_child_go_first_is_no_preemption(void **state)
{
	g_autoptr(run) made = probe_new(SECT_END_EXITED);
	struct sect_switch sw = { .at.kind = SECT_ENTER, .reason = SECT_SWITCH_PREEMPT };

	call(made, 0, SYS_socket);
	spawn(made, 0, true);
	sw.at.call = made->n_calls;
	call(made, 0, SYS_bind);
	call(made, 0, SYS_listen);
	assert_false(run_is_preemption(made, &sw));
	sw.at.call++;
	assert_true(run_is_preemption(made, &sw));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_copies_of_a_forking_loop),
		cmocka_unit_test(test_copies_that_loop_without_forking),
		cmocka_unit_test(test_a_long_set_up),
		cmocka_unit_test(test_one_iteration_stands_only_for_its_like),
		cmocka_unit_test(test_an_endless_loop_of_threads_is_cut_to_its_first_rounds),
		cmocka_unit_test(test_a_call_that_fills_the_log_is_left_untraced),
		cmocka_unit_test(test_a_set_up_of_few_but_long_calls),
		cmocka_unit_test(test_a_slow_set_up_is_saved_unless_an_older_task_goes_on),
		cmocka_unit_test(test_letting_a_new_child_go_first_is_no_preemption),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
