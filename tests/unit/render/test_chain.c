// SPDX-License-Identifier: GPL-2.0-or-later
// What lies between the accesses of a race, and what they are called, on logs written by hand.
#include "render/render.h"
#include "toy.h"
#include "unit.h"
#include "util/proc.h"

#define STATE (TOY_OBJECT + 8)
#define LOCK (TOY_OBJECT + 16)
#define STACK 0xffff888000208000ULL

static uint32_t add(struct run *log, unsigned thread, enum sect_event_kind kind, uint64_t pc,
		    uint64_t address, uint64_t value)
{
	struct sect_event *event = toy_event(log, thread, kind, pc, address, 4);

	event->value = value;
	event->flags |= kind <= SECT_WRITE ? SECT_HAS_VALUE : 0;
	event->size = event_is_lock(event) ? SECT_LOCK_MUTEX : event_is_access(event) ? 4 : 0;
	return log->n_events - 1;
}

static char *text_of(struct symtab *st, struct run *log, const struct race *races, size_t count)
{
	g_autoptr(GArray) array =
		g_array_append_vals(g_array_new(false, false, sizeof(*races)), races, count);
	g_autoptr(explanation) ex = explanation_new(st, log, "a title", array);

	return explanation_text(ex);
}

// Each of the NULL-terminated @parts is in @text, after the one before it.
static void assert_in_order(const char *text, const char *const *parts)
{
	for (; *parts; parts++) {
		assert_contains(text, *parts);
		text = strstr(text, *parts) + strlen(*parts);
	}
}

static void test_wake_up_is_lost_only_if_none_follows(void **state)
{
	uint64_t read = toy_pc(*state, "toy_read", "read");
	uint64_t write = toy_pc(*state, "toy_write", "write");

	for (int woken = 0; woken < 2; woken++) {
		g_autoptr(run) log = toy_run();
		struct race race = { .confirmed = true };

		add(log, 1, SECT_BLOCK, read, 0, 0);
		add(log, 2, SECT_WAKE, write, 0, 1);
		race.first = add(log, 1, SECT_READ, read, STATE, 0);
		add(log, 1, SECT_BLOCK, read, 0, 0);
		race.second = add(log, 2, SECT_WRITE, write, STATE, 1);
		if (woken)
			add(log, 2, SECT_WAKE, write, 0, 1);
		log->calls[2].flags = SECT_CALL_DONE;
		log->calls[2].end = log->n_events;

		g_autofree char *text = text_of(*state, log, &race, 1);

		assert_int_equal(!strstr(text, "A lost wake-up"), woken);
		assert_in_order(text, STRV("--------", "// sleeps\n", "// wakes thread 1\n",
					   "// [1] reads toy.state",
					   woken ? "// sleeps\n" : "ends without waking it",
					   "// [1] writes toy.state"));
	}
}

static void test_thread_that_blocks_half_way(void **state)
{
	uint64_t lock = toy_pc(*state, "toy_write", "lock");
	g_autoptr(run) log = toy_run();
	struct race race = { .confirmed = true };

	add(log, 1, SECT_ACQUIRED, lock, LOCK, 0);
	race.first = add(log, 2, SECT_WRITE, toy_pc(*state, "toy_write", "write"), STATE, 1);
	add(log, 2, SECT_LOCK, lock, LOCK, 0);
	add(log, 2, SECT_BLOCK, lock, LOCK, 0);
	race.second = add(log, 1, SECT_READ, toy_pc(*state, "toy_read", "read"), STATE, 1);

	g_autofree char *text = text_of(*state, log, &race, 1);

	assert_in_order(text, STRV("--------", "writes toy.state", "// blocks on toy.lock",
				   "reads toy.state"));
}

static void test_each_firing_is_drawn(void **state)
{
	g_autoptr(GPtrArray) found = symtab_lookup(*state, "toy_write");
	uint64_t callback = ((const struct symbol *)found->pdata[0])->address;
	uint64_t read = toy_pc(*state, "toy_read", "read");
	uint64_t write = toy_pc(*state, "toy_write", "write");
	g_autoptr(run) log = toy_run();
	struct race races[] = { { .confirmed = true }, { .confirmed = true } };

	add(log, 1, SECT_QUEUE, read, TOY_OBJECT + 200, callback);
	log->events[0].size = SECT_DEFER_HRTIMER;
	races[1].first = add(log, 1, SECT_READ, read, STATE, 1);
	races[1].second = add(log, 2, SECT_WRITE, write, STATE, 0);
	races[0].first = add(log, 2, SECT_FREE, write, TOY_OBJECT + 4096, 0);
	races[0].second = add(log, 1, SECT_READ, read, TOY_OBJECT + 4096, 0);
	log->threads[2].kind = SECT_THREAD_HARDIRQ;
	log->calls[2] = (struct sect_call){ { callback, callback, TOY_OBJECT + 200 },
					    .begin = races[1].second,
					    .nr = SECT_CALL_HRTIMER,
					    .thread = 2 };
	log->calls = g_renew(struct sect_call, log->calls, ++log->n_calls);
	log->calls[3] = log->calls[2];
	log->calls[3].begin = races[0].first;
	log->events[races[0].first].call = 3;

	g_autofree char *text = text_of(*state, log, races, 2);

	assert_in_order(text,
			STRV("--------", "// arms the hrtimer toy_write()", "toy_write()\n",
			     "// [2] writes", "toy_write()\n", "// firing 2", "// [1] frees"));
}

static void test_two_cpus_are_drawn(void **state)
{
	uint64_t read = toy_pc(*state, "toy_read", "read");
	g_autoptr(run) log = toy_run();
	struct race race = { .confirmed = true };

	race.first = add(log, 1, SECT_READ, read, STATE, 0);
	race.second = add(log, 2, SECT_WRITE, toy_pc(*state, "toy_write", "write"), STATE, 1);

	uint32_t frozen = add(log, 1, SECT_READ, read, TOY_OBJECT, 0);

	log->events[race.second].flags |= SECT_ON_CPU1;
	log->events[frozen].flags |= SECT_ATOMIC;
	toy_preempt(log, race.second, frozen);

	g_autofree char *text = text_of(*state, log, &race, 1);

	assert_in_order(text,
			STRV("stalls on CPU 0", "is frozen with CPU 0", "the other CPU",
			     "\nCPU 0   ", "CPU 1\nthread 1", "<stalls>", "writes toy.state"));
	assert_null(strstr(text, "preempted"));
}

static void test_reused_stack_has_no_old_type(void **state)
{
	g_autoptr(run) log = toy_run();
	uint64_t untyped = toy_pc(*state, "toy_untyped", "untyped");
	uint32_t old = add(log, 2, SECT_WRITE, toy_pc(*state, "toy_write", "write"), STACK + 8, 1);
	uint32_t foreign = add(log, 0, SECT_READ, untyped, STACK + 8, 1);
	uint32_t own = add(log, 1, SECT_READ, untyped, STACK + 8, 1);
	const struct sect_event *events = log->events;
	// On the heap, one side's type holds for the other.
	g_autofree char *heap = describe_shared(*state, log, &events[old], &events[own]);

	assert_string_equal(heap, "struct toy.state");
	log->events[own].flags |= SECT_OWN_STACK;
	assert_null(describe_shared(*state, log, &events[old], &events[own]));
	assert_null(describe_object(*state, log, &events[foreign]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_wake_up_is_lost_only_if_none_follows),
		cmocka_unit_test(test_thread_that_blocks_half_way),
		cmocka_unit_test(test_each_firing_is_drawn),
		cmocka_unit_test(test_two_cpus_are_drawn),
		cmocka_unit_test(test_reused_stack_has_no_old_type),
	};

	return cmocka_run_group_tests(tests, toy_open, toy_close);
}
