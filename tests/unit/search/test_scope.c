// SPDX-License-Identifier: GPL-2.0-or-later
// Scopes from the surveys of programs in the shapes that fuzzers generate.
#include <sys/syscall.h>

#include "abi/point.h"
#include "search/scope.h"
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
		(struct sect_call){ .nr = nr, .thread = thread, .result = 1 };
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
	struct sect_scope scope = scope_for_probe(0);
	unsigned workers[COPIES];

	for (unsigned i = 0; i < COPIES; i++)
		workers[i] = spawn(probe, spawn(probe, 0, true), false);
	for (unsigned i = 0; i < 600; i++)
		call(probe, workers[i % COPIES], SYS_socket + i / COPIES % 15);
	assert_false(scope_lengthen_probe(&scope, probe));

	struct scopes scopes = scopes_from_probe(probe, &any_program, 0);
	g_autofree char *text = scope_describe(&scopes.one);

	assert_contains(text, "one copy of the program");
	assert_int_equal(scopes.one.loops[0], probe->threads[0].name);
	assert_true(scopes.one.max_calls >= 4 * 15);
	assert_true(!scopes.two.loops[0] && scopes.two.max_calls);
}

static void test_a_long_set_up(void **state)
{
	g_autoptr(run) probe = probe_new(SECT_END_CALL_BUDGET);
	g_autoptr(run) cut = probe_new(SECT_END_CALL_BUDGET);
	struct sect_scope scope = scope_for_probe(0);

	for (unsigned i = 0; i < 1000; i++)
		call(probe, 0, SYS_sendto);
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
		cmocka_unit_test(test_a_set_up_of_few_but_long_calls),
		cmocka_unit_test(test_letting_a_new_child_go_first_is_no_preemption),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
