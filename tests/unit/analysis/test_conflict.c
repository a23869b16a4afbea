// SPDX-License-Identifier: GPL-2.0-or-later
// Locksets, conflicts and their reversals, on logs written out by hand.
#include "unit.h"

#include <sys/syscall.h>

#include "analysis/lockset.h"
#include "analysis/reversal.h"
#include "search/weight.h"

#define A 0xffff888000001000ULL
#define B 0xffff888000002000ULL
#define LOCK 0xffff888000003000ULL
#define CAPACITY 512

// Three threads, all born at the start. Thread N makes call N.
static struct run *new_run(void)
{
	struct run *run = run_new();

	run->events = g_new0(struct sect_event, CAPACITY);
	run->switches = g_new0(struct sect_switch, 8);
	run->stacks = g_new0(struct sect_stack, run->n_stacks = 1);
	run->threads = g_new(struct sect_thread, run->n_threads = 3);
	run->calls = g_new(struct sect_call, run->n_calls = 3);
	for (unsigned i = 0; i < 3; i++) {
		run->threads[i] = (struct sect_thread){ .name = 100 + i,
							.task = 1,
							.parent = SECT_NO_THREAD };
		run->calls[i] = (struct sect_call){ .nr = SYS_ioctl, .thread = i };
	}
	return run;
}

static struct sect_event *add(struct run *run, unsigned thread, enum sect_event_kind kind,
			      uint64_t addr, uint32_t size)
{
	uint32_t index = run->n_events++;

	run->events[index] = (struct sect_event){
		.addr = addr,
		.key = 1000 + index,
		.pc = 1 + index,
		.size = size,
		.call = thread,
		.thread = thread,
		.kind = kind,
		.flags = SECT_PREEMPTIBLE,
	};
	return &run->events[index];
}

static void expect_conflicts(const struct run *run, const char *expected)
{
	g_autoptr(GArray) conflicts = conflicts_find(run, &(struct conflict_opts){ 0 });
	g_autoptr(GString) found = g_string_new(NULL);

	array_each(struct conflict, conflict, conflicts)
		g_string_append_printf(found, "%u-%u%s ", conflict->first, conflict->second,
				       conflict->flags & CONFLICT_COMMON_LOCK   ? "L"
				       : conflict->flags & CONFLICT_UNPUBLISHED ? "U"
										: "");
	assert_string_equal(g_strchomp(found->str), expected);
}

static void only_overlapping_bytes_with_a_write_conflict(void **state)
{
	g_autoptr(run) run = new_run();

	add(run, 0, SECT_READ, A, 4);
	add(run, 1, SECT_READ, A, 4);
	add(run, 1, SECT_WRITE, A + 4, 4);
	add(run, 2, SECT_WRITE, A - 2, 3);
	add(run, 0, SECT_WRITE, B, 8)->flags |= SECT_PER_CPU;
	add(run, 1, SECT_WRITE, B, 8)->flags |= SECT_PER_CPU;
	expect_conflicts(run, "1-3 0-3");
}

static void a_free_writes_the_object_until_it_is_allocated_again(void **state)
{
	g_autoptr(run) run = new_run();

	add(run, 0, SECT_READ, A + 200, 8);
	add(run, 1, SECT_FREE, A, 256);
	add(run, 0, SECT_READ, A + 16, 8);
	add(run, 2, SECT_ALLOC, A, 256);
	add(run, 2, SECT_WRITE, A + 200, 8);
	expect_conflicts(run, "0-1 1-2");
}

static void store(struct run *run, uint64_t addr, uint64_t value)
{
	struct sect_event *event = add(run, 0, SECT_WRITE, addr, 8);

	event->value = value;
	event->flags |= SECT_HAS_VALUE;
}

static void an_object_is_unpublished_until_its_address_is_stored(void **state)
{
	g_autoptr(run) run = new_run();

	add(run, 0, SECT_ALLOC, A, 64);
	store(run, A, A); // an empty list
	store(run, B, 1);
	store(run, A + 8, 1);
	store(run, B + 8, A + 32);
	store(run, A + 16, 1);
	add(run, 1, SECT_FREE, A, 64);
	expect_conflicts(run, "1-6U 3-6U 5-6");
}

static void a_deferred_free_is_tried_against_the_last_use_first(void **state)
{
	g_autoptr(run) run = new_run();
	struct target_matcher *target_matcher = target_matcher_create(NULL, NULL);

	run->threads[1].kind = SECT_THREAD_SOFTIRQ;
	add(run, 0, SECT_READ, A, 8);
	add(run, 0, SECT_READ, A + 8, 8);
	add(run, 1, SECT_FREE, A, 64);

	g_autoptr(GArray) reversals = reversals_find(run);
	const struct scales scales = scales_for(run, reversals, target_matcher);

	assert_int_equal(reversals->len, 2);
	assert_true(scales_weigh(&scales, 0).conflict > scales_weigh(&scales, 1).conflict);
	target_matcher_destroy(target_matcher);
}

static void what_precedes_a_birth_is_ordered(void **state)
{
	g_autoptr(run) run = new_run();

	run->threads[1].parent = 0;
	run->threads[1].born = 1;
	add(run, 0, SECT_WRITE, A, 8);
	add(run, 0, SECT_WRITE, B, 8);
	add(run, 1, SECT_READ, A, 8);
	add(run, 1, SECT_READ, B, 8);
	expect_conflicts(run, "1-3");
}

static void two_readers_do_not_have_a_lock_in_common(void **state)
{
	g_autoptr(run) run = new_run();
	const enum sect_lock_mode modes[] = { SECT_LOCK_RWSEM_READ, SECT_LOCK_RWSEM_READ,
					      SECT_LOCK_RWSEM_WRITE };

	for (unsigned thread = 0; thread < 3; thread++) {
		add(run, thread, SECT_ACQUIRED, LOCK, modes[thread]);
		add(run, thread, SECT_WRITE, A, 8);
		add(run, thread, SECT_UNLOCK, LOCK, modes[thread]);
	}
	expect_conflicts(run, "1-4 4-7L 1-7L");
}

static void locks_can_be_released_in_any_order(void **state)
{
	g_autoptr(run) run = new_run();

	add(run, 0, SECT_ACQUIRED, A, SECT_LOCK_MUTEX);
	add(run, 0, SECT_ACQUIRED, B, SECT_LOCK_SPIN);
	add(run, 0, SECT_UNLOCK, A, SECT_LOCK_MUTEX);
	add(run, 0, SECT_UNLOCK, LOCK, SECT_LOCK_MUTEX);
	add(run, 0, SECT_READ, A, 8);

	g_autoptr(locksets) sets = locksets_create(run);

	assert_int_equal(locksets_at(sets, 2)->next->acquired->addr, A);
	assert_int_equal(locksets_at(sets, 4)->acquired->addr, B);
	assert_null(locksets_at(sets, 4)->next);
}

static void random_logs_agree_with_all_pairs(void **state)
{
	for (unsigned seed = 0; seed < 100; seed++) {
		g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
		g_autoptr(run) run = new_run();
		unsigned expected = 0;

		for (int i = 0; i < 40; i++)
			add(run, g_rand_int_range(rand, 0, 3),
			    g_rand_int_range(rand, SECT_READ, SECT_WRITE + 1),
			    A + g_rand_int_range(rand, 0, 64), g_rand_int_range(rand, 1, 20));
		for (const struct sect_event *b = run->events; b < run->events + run->n_events; b++)
			for (const struct sect_event *a = run->events; a < b; a++)
				expected += a->thread != b->thread &&
					    (a->kind | b->kind) == SECT_WRITE &&
					    a->addr < b->addr + b->size &&
					    b->addr < a->addr + a->size;

		g_autoptr(GArray) conflicts = conflicts_find(run, NULL);

		if (conflicts->len != expected)
			fail_msg("seed %u: %u conflicts, not %u", seed, conflicts->len, expected);
	}
}

static struct reversal only_reversal(const struct run *run)
{
	g_autoptr(GArray) reversals = reversals_find(run);

	assert_int_equal(reversals->len, 1);
	return g_array_index(reversals, struct reversal, 0);
}

static void an_atomic_access_is_reversed_from_the_point_before_it(void **state)
{
	g_autoptr(run) run = new_run();

	add(run, 0, SECT_READ, B, 8);
	add(run, 0, SECT_READ, A, 8)->flags = SECT_ATOMIC;
	add(run, 1, SECT_WRITE, A, 8);

	struct reversal reversal = only_reversal(run);

	assert_int_equal(reversal.reach, REACH_READY);
	assert_int_equal(reversal.rule.key, run->events[0].key);
	assert_int_equal(reversal.rule.to, run->threads[1].name);
	assert_int_equal(reversal.rule.hold_ms, 0);
}

static void a_waiter_is_reached_only_if_its_wait_times_out(void **state)
{
	g_autoptr(run) run = new_run();

	run->calls[2].nr = SYS_futex;
	run->calls[2].flags = SECT_CALL_UNTRACED;
	run->switches[run->n_switches++] = (struct sect_switch){ .at = { .call = 2, .thread = 2 },
								 .reason = SECT_SWITCH_BLOCK };
	add(run, 0, SECT_READ, A, 8);
	add(run, 2, SECT_WRITE, A, 8);
	assert_int_equal(only_reversal(run).reach, REACH_NONE);

	run->calls[2].args[3] = 0x1000;
	assert_int_equal(only_reversal(run).reach, REACH_TIMED);
	assert_true(only_reversal(run).rule.hold_ms > 50);

	// However short the sleep, it ends only if time may pass.
	run->calls[2].nr = SYS_clock_nanosleep;
	assert_int_equal(only_reversal(run).reach, REACH_TIMED);
	assert_true(only_reversal(run).rule.hold_ms > 0);
}

static void a_woken_worker_is_ready_but_a_joining_main_is_not(void **state)
{
	g_autoptr(run) run = new_run();

	run->switches[0] = (struct sect_switch){ .at = { .call = 2, .thread = 2 },
						 .reason = SECT_SWITCH_BLOCK };
	add(run, 0, SECT_READ, A, 8)->flags |= SECT_CONTENDED;
	run->switches[1] = (struct sect_switch){ .index = 1, .to = 2, .reason = SECT_SWITCH_EXIT };
	run->calls[2].begin = 1;
	add(run, 2, SECT_WRITE, A, 8);
	run->n_switches = 2;
	assert_int_equal(only_reversal(run).reach, REACH_READY);

	run->switches[run->n_switches++] = (struct sect_switch){
		.at = { .call = 2, .thread = 2 }, .index = 1, .to = 1, .reason = SECT_SWITCH_BLOCK
	};
	assert_int_equal(only_reversal(run).reach, REACH_UNSURE);
}

static void a_timer_is_reached_by_letting_time_pass(void **state)
{
	g_autoptr(run) run = new_run();

	run->threads[1] =
		(struct sect_thread){ .parent = SECT_NO_THREAD, .kind = SECT_THREAD_SOFTIRQ };
	run->calls[1] =
		(struct sect_call){ .time_ns = 500000000, .nr = SECT_CALL_SOFTIRQ, .thread = 1 };
	add(run, 0, SECT_READ, A, 8);
	add(run, 1, SECT_WRITE, A, 8);
	assert_int_equal(only_reversal(run).reach, REACH_TIMED);
	assert_true(only_reversal(run).rule.hold_ms > 500);
}

static void a_stack_slot_is_new_in_each_call(void **state)
{
	g_autoptr(run) run = new_run();

	add(run, 0, SECT_READ, A, 8);
	add(run, 1, SECT_WRITE, A, 8)->flags |= SECT_OWN_STACK;
	expect_conflicts(run, "0-1");
	run->calls[1].begin = 1;
	expect_conflicts(run, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_overlapping_bytes_with_a_write_conflict),
		cmocka_unit_test(a_free_writes_the_object_until_it_is_allocated_again),
		cmocka_unit_test(an_object_is_unpublished_until_its_address_is_stored),
		cmocka_unit_test(a_deferred_free_is_tried_against_the_last_use_first),
		cmocka_unit_test(what_precedes_a_birth_is_ordered),
		cmocka_unit_test(two_readers_do_not_have_a_lock_in_common),
		cmocka_unit_test(locks_can_be_released_in_any_order),
		cmocka_unit_test(random_logs_agree_with_all_pairs),
		cmocka_unit_test(an_atomic_access_is_reversed_from_the_point_before_it),
		cmocka_unit_test(a_waiter_is_reached_only_if_its_wait_times_out),
		cmocka_unit_test(a_woken_worker_is_ready_but_a_joining_main_is_not),
		cmocka_unit_test(a_timer_is_reached_by_letting_time_pass),
		cmocka_unit_test(a_stack_slot_is_new_in_each_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
