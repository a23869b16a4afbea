// SPDX-License-Identifier: GPL-2.0-or-later
// In each program, thread 0 is parked before its step 1, which races with step 1 of thread 1.
#include "replay/both_orders.h"
#include "scene.h"
#include "unit.h"

static uint32_t event_at(const struct run *run, uint32_t pc)
{
	for (uint32_t i = 0; i < run->n_events; i++)
		if (run->events[i].pc == pc)
			return i;
	fail();
	return 0;
}

static struct both_orders *try_both(const struct sim_program *program)
{
	g_auto(scene) at = scene_of(program);
	struct both_orders *orders;

	scene_preempt(&at, 0, 1);
	assert_null(at.run->title);

	const struct race race = { event_at(at.run, sim_pc(1, 1)), event_at(at.run, sim_pc(0, 1)) };

	assert_ok(both_orders_run(at.session, at.run, &race, &orders));
	assert_null(orders->unknown);
	return orders;
}

static void a_crash_in_the_other_order(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, 5), STEP(ASSERT, 0, 1), STEP(LOAD, 5) },
		{ STEP(LOAD, 6), STEP(STORE, 0, 1), STEP(LOAD, 6) },
	} };
	g_autoptr(both_orders) orders = try_both(&program);
	const struct effect *effect = (void *)orders->effects->data;

	assert_string_equal(both_orders_verdict(orders), "crash");
	assert_string_equal(effect->outcomes[0], "no failure");
	assert_string_equal(effect->outcomes[1], orders->failed->title);
}

static void another_path(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, 5), STEP(CHECK, 0, 1), STEP(STORE, 5, 1) },
		{ STEP(LOAD, 6), STEP(STORE, 0, 1), STEP(LOAD, 6) },
	} };
	g_autoptr(both_orders) orders = try_both(&program);

	assert_string_equal(both_orders_verdict(orders), "path");
	assert_string_equal(((struct effect *)orders->effects->data)->outcomes[1], "its end");
}

// Cell 1 changes thread 0's path, but not by the order of the accesses to cell 0.
static void a_later_race_is_not_put_down_to_this_one(void **state)
{
	static const struct sim_program program = { {
		{ STEP(LOAD, 5), STEP(STORE, 0, 2), STEP(CHECK, 1, 1), STEP(LOAD, 5) },
		{ STEP(LOAD, 6), STEP(STORE, 0, 1), STEP(STORE, 1, 1), STEP(LOAD, 6) },
	} };
	g_autoptr(both_orders) orders = try_both(&program);

	assert_string_equal(both_orders_verdict(orders), "nothing-seen");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_crash_in_the_other_order),
		cmocka_unit_test(another_path),
		cmocka_unit_test(a_later_race_is_not_put_down_to_this_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
