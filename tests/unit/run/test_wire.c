// SPDX-License-Identifier: GPL-2.0-or-later
// What goes into the shared memory, and what is believed of what comes out.
#include "unit.h"

#include "run/wire.h"
#include "util/term.h"
#include "vm/vm.h"

static int open_shm(void **state)
{
	struct vm *vm;

	assert_ok(vm_create(&vm));

	struct sect_shm *shm = vm_shm(vm);

	shm->status = (struct sect_status){
		.end = SECT_END_EXITED, .n_events = 1, .n_stacks = 1, .n_threads = 1, .n_calls = 1
	};
	shm->threads[0].parent = SECT_NO_THREAD;
	*state = vm;
	return 0;
}

static int close_shm(void **state)
{
	vm_destroy(*state);
	return 0;
}

static enum sect_end end_of(const struct sect_shm *shm)
{
	g_autoptr(run) run = wire_read_run(shm, SECT_END_RUNNING);

	assert_int_equal(run->n_events, run->end != SECT_END_GARBLED);
	return run->end;
}

#define assert_garbled_by(field, value)                          \
	do {                                                     \
		typeof(field) good = (field);                    \
		(field) = (value);                               \
		assert_int_equal(end_of(shm), SECT_END_GARBLED); \
		(field) = good;                                  \
	} while (0)

static void an_index_out_of_range_garbles_the_run(void **state)
{
	struct sect_shm *shm = vm_shm(*state);

	assert_int_equal(end_of(shm), SECT_END_EXITED);
	assert_garbled_by(shm->status.end, SECT_ENDS);
	assert_garbled_by(shm->events[0].thread, 1);
	assert_garbled_by(shm->events[0].call, 1);
	assert_garbled_by(shm->events[0].stack, 1);
	assert_garbled_by(shm->events[0].kind, SECT_EVENT_KINDS);
	assert_garbled_by(shm->stacks[0].depth, SECT_STACK_DEPTH + 1);
	assert_garbled_by(shm->threads[0].parent, 0);
	assert_garbled_by(shm->calls[0].end, 2);
}

static void a_report_outlives_a_garbled_log(void **state)
{
	struct sect_shm *shm = vm_shm(*state);
	const char console[] = "\0\n[ T1] Kernel panic - not syncing: out of luck\n";

	memcpy(shm->console.bytes, console, sizeof(console));
	shm->console.length = UINT32_MAX;
	shm->events[0].thread = 9;

	g_autoptr(run) run = wire_read_run(shm, SECT_END_RUNNING);

	assert_int_equal(run->end, SECT_END_GARBLED);
	assert_contains(run->title, "out of luck");
}

static void what_a_program_logs_is_no_report(void **state)
{
	struct sect_shm *shm = vm_shm(*state);
	const char console[] = "<6>[ T1] up\n<12>[ T9] Kernel panic - not syncing: forged\n"
			       "<8>[ T9] BUG: forged\n<7>[ T1] <12>\n<3\n<4>[ T1] cut";

	memcpy(shm->console.bytes, console, sizeof(console));
	shm->console.length = sizeof(console) - 1;

	g_autoptr(run) run = wire_read_run(shm, SECT_END_RUNNING);

	assert_string_equal(run->console, "[ T1] up\n[ T1] <12>\n<3\n[ T1] cut");
	assert_null(run->title);
}

static void expect_trouble(struct sect_shm *shm, enum sect_end end, int wait_status,
			   const char *part)
{
	shm->status.end = end;
	shm->status.wait_status = wait_status;

	g_autoptr(run) run = wire_read_run(shm, SECT_END_RUNNING);
	g_autofree char *trouble = run_trouble(run);

	if (part)
		assert_contains(trouble, part);
	else
		assert_null(trouble);
}

static void only_a_proper_end_is_without_trouble(void **state)
{
	struct sect_shm *shm = vm_shm(*state);

	expect_trouble(shm, SECT_END_EXITED, 0, NULL);
	expect_trouble(shm, SECT_END_CALL_BUDGET, -1, NULL);
	expect_trouble(shm, SECT_END_EXITED, 2 << 8, "status 2");
	expect_trouble(shm, SECT_END_EXITED, 11, "signal 11");
	expect_trouble(shm, SECT_END_TIME_BUDGET, -1, "hangs");
	for (enum sect_end end = SECT_END_PANIC; end < SECT_ENDS; end++)
		if (end != SECT_END_GARBLED)
			expect_trouble(shm, end, 0, " ");
}

static void a_guest_is_not_sent_what_it_has(void **state)
{
	struct sect_shm *shm = vm_shm(*state);
	g_autoptr(program) program = program_new(PROGRAM_BINARY, "p");
	g_autoptr(GBytes) small = g_bytes_new("x", 1),
			  large = g_bytes_new_take(g_malloc0(1 << 20), 1 << 20);
	const struct sect_rule rule = { .key = 1, .hold_ms = UINT32_MAX };
	const struct run_job job = { program, .rules = &rule, .n_rules = 1 };

	program->binary = g_bytes_ref(small);
	program_add_file(program, "/small", GUEST_FILE, 0644, small);
	program_add_file(program, "/large", GUEST_FILE, 0644, large);
	assert_ok(wire_write_job(shm, &job, NULL));
	assert_int_equal(shm->job.n_records, 3);
	assert_int_equal(shm->rules[0].hold_ms, RUN_MAX_HOLD_MS);
	assert_ok(wire_write_job(shm, &job, &job));
	assert_int_equal(shm->job.number, 2);
	assert_int_equal(shm->job.n_records, 1);
	assert_string_equal((char *)shm->payload + sizeof(struct sect_record), "/small");
	assert_fails(wire_write_job(shm,
				    &(struct run_job){ program, .n_rules = SECT_MAX_RULES + 1 },
				    NULL),
		     "over the limit");
}

static void a_guest_cannot_reach_the_terminal(void **state)
{
	g_autofree char *text = term_escape("a\033[2J\r\xc2\x9b\xff\xe2\x80\xae\tµ\n");

	assert_string_equal(text, "a\\x1b[2J\\x0d\\xc2\\x9b\\xff\\xe2\\x80\\xae\tµ\n");
}

int main(void)
{
#define WITH_SHM(test) cmocka_unit_test_setup_teardown(test, open_shm, close_shm)
	const struct CMUnitTest tests[] = {
		WITH_SHM(an_index_out_of_range_garbles_the_run),
		WITH_SHM(a_report_outlives_a_garbled_log),
		WITH_SHM(what_a_program_logs_is_no_report),
		WITH_SHM(only_a_proper_end_is_without_trouble),
		WITH_SHM(a_guest_is_not_sent_what_it_has),
		cmocka_unit_test(a_guest_cannot_reach_the_terminal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
