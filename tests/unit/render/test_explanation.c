// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/render.h"
#include "analysis/coverage.h"
#include "report/report.h"
#include "scene.h"
#include "analysis/data_race.h"
#include "toy.h"
#include "unit.h"
#include "util/wrap.h"

#define STATE (TOY_OBJECT + 8)
#define LOCK (TOY_OBJECT + 16)
enum {
	WRITE_EVENT = 3,
	READ_EVENT = 5
};

// Thread 1 stands before a read of toy.state while thread 2 writes it under toy.lock.
static struct run *racy_run(struct symtab *st, const char *function, const char *tag)
{
	struct run *log = toy_run();
	uint64_t lock = toy_pc(st, "toy_write", "lock");

	toy_event(log, 1, SECT_READ, toy_pc(st, "toy_label", "union"), TOY_OBJECT + 176, 8);
	toy_event(log, 2, SECT_LOCK, lock, LOCK, SECT_LOCK_MUTEX);
	toy_event(log, 2, SECT_ACQUIRED, lock, LOCK, SECT_LOCK_MUTEX);
	toy_event(log, 2, SECT_WRITE, toy_pc(st, "toy_write", "write"), STATE, 4);
	toy_event(log, 2, SECT_UNLOCK, toy_pc(st, "toy_write", "unlock"), LOCK, SECT_LOCK_MUTEX);
	toy_event(log, 1, SECT_READ, toy_pc(st, function, tag), STATE, 4);
	toy_preempt(log, 1, READ_EVENT);
	return log;
}

static struct explanation *explain(struct symtab *st, const char *title)
{
	g_autoptr(run) log = racy_run(st, "toy_read", "read");
	g_autoptr(GArray) races = data_races_find(st, log);

	assert_int_equal(races->len, 1);
	return explanation_new(st, log, title, races);
}

static void test_data_race_oracle(void **state)
{
	g_autoptr(run) plain = racy_run(*state, "toy_read", "read");
	g_autoptr(run) half_marked = racy_run(*state, "toy_marks", "once");
	g_autoptr(run) intended = racy_run(*state, "toy_marks", "data-race");
	g_autofree char *title = NULL;
	struct race race;

	data_race_observe(*state, plain, &title);
	assert_string_equal(title, "KCSAN: data-race in toy_read / toy_write");
	assert_true(data_race_shows(*state, plain, title, &race));
	assert_true(race.first == WRITE_EVENT && race.second == READ_EVENT);
	assert_false(data_race_shows(*state, half_marked, title, NULL));
	assert_true(data_race_shows(*state, half_marked, NULL, NULL));
	assert_false(data_race_shows(*state, intended, NULL, NULL));
	assert_false(data_race_shows(NULL, plain, NULL, NULL));

	half_marked->events[WRITE_EVENT].pc = toy_pc(*state, "toy_extra", "base");
	assert_false(data_race_shows(*state, half_marked, NULL, NULL));

	// A conflict is not enough: here nothing shows that the read could have come first.
	plain->n_switches = 0;
	assert_false(data_race_shows(*state, plain, NULL, NULL));
}

static void test_text_and_json(void **state)
{
	g_autoptr(explanation) ex = explain(*state, "a title");
	g_autofree char *text = explanation_text(ex);
	g_autoptr(json_t) json = explanation_json(ex);
	g_autofree char *identity = race_identity(*state, ex->run, explanation_logged_race(ex));
	const char *object, *lock, *thread, *function, *file, *instruction;
	int confirmed;

	assert_contains(text, "Race 1, on struct toy.state\n");
	assert_contains(text, "No lock is held by both sides.");
	assert_string_equal(identity, "struct toy.state: toy_read / toy_write");
	assert_int_equal(json_unpack(json, "{s[{ss sb s{s[s!]} s{ss ss ss ss s[!]}}!]}", "races",
				     "object", &object, "confirmed", &confirmed, "first", "locks",
				     &lock, "second", "thread", &thread, "function", &function,
				     "file", &file, "instruction", &instruction, "locks"),
			 0);
	assert_string_equal(object, "struct toy.state");
	assert_false(confirmed);
	assert_string_equal(lock, "struct toy.lock");
	assert_string_equal(thread, "thread 1");
	assert_string_equal(function, "toy_read");
	assert_string_equal(file, "drivers/toy.c");
	assert_contains(instruction, "movl 8(");
}

static void test_identity_ignores_the_order(void **state)
{
	g_autoptr(run) log = toy_run();

	toy_event(log, 1, SECT_READ, toy_pc(*state, "toy_label", "union"), TOY_OBJECT + 176, 8);
	toy_event(log, 2, SECT_READ, toy_pc(*state, "toy_serial", "in-macro"), TOY_OBJECT + 176, 8);

	g_autofree char *one = race_identity(*state, log, &(struct race){ 0, 1 });
	g_autofree char *other = race_identity(*state, log, &(struct race){ 1, 0 });

	assert_string_equal(one, "struct toy.label: toy_label / toy_serial");
	assert_string_equal(other, one);
}

static void assert_fits(char **lines, size_t width)
{
	for (; *lines; lines++) {
		assert_in_range(strlen(*lines), 0, width);
		assert_true(g_utf8_validate(*lines, -1, NULL));
	}
}

static void test_diagram(void **state)
{
	g_autofree char *title = g_strnfill(300, 'x');
	g_autoptr(explanation) ex = explain(*state, title);
	g_autofree char *diagram = explanation_diagram(ex);
	g_auto(GStrv) lines = g_strsplit(diagram, "\n", 0);

	assert_fits(lines, 72);
	assert_string_equal(lines[0], "thread 1                        thread 2");
	assert_contains(diagram, "<preempted>\n                                ioctl()\n");
	assert_contains(diagram, "\n    return toy->state;\n    // [1] reads toy.state\n");
}

static void wait_for(struct run *log, unsigned thread, uint64_t pc, uint64_t lock)
{
	toy_event(log, thread, SECT_LOCK, pc, lock, SECT_LOCK_MUTEX);
	toy_event(log, thread, SECT_BLOCK, pc, lock, 0);
}

static struct explanation *explain_hang(struct symtab *st, struct run *log)
{
	static const char console[] =
		"INFO: task kworker/0:1:9 blocked for more than 120 seconds.\n";
	g_autoptr(GArray) none = g_array_new(false, false, sizeof(struct race));

	report_parse(console, strlen(console), &log->report);
	return explanation_new(st, log, "INFO: task hung", none);
}

static void test_deadlock_is_told_by_its_cycle(void **state)
{
	g_autoptr(run) log = toy_run();
	uint64_t pc = toy_pc(*state, "toy_write", "lock"), other = LOCK + 4096;

	toy_event(log, 1, SECT_ACQUIRED, pc, LOCK, SECT_LOCK_MUTEX);
	toy_event(log, 2, SECT_ACQUIRED, pc, other, SECT_LOCK_MUTEX);
	wait_for(log, 0, pc, LOCK); // a bystander
	wait_for(log, 2, pc, LOCK);
	wait_for(log, 1, pc, other);

	g_autoptr(explanation) ex = explain_hang(*state, log);
	g_autofree char *text = explanation_text(ex);
	g_autoptr(json_t) json = explanation_json(ex);
	int held[2], waits[2];

	assert_contains(text, "Deadlock: each of 2 threads");
	assert_contains(text, "thread 2, in ioctl, holds struct toy.lock, taken in toy_write");
	assert_contains(text, "\n    // waits for toy.lock\n=> INFO: task hung\n");
	assert_null(strstr(text, "No pair of accesses"));
	assert_null(strstr(text, "elsewhere"));
	assert_int_equal(json_unpack(json, "{s[{s{si} s{si}} {s{si} s{si}}!]}", "deadlock", "holds",
				     "event", &held[0], "waits", "event", &waits[0], "holds",
				     "event", &held[1], "waits", "event", &waits[1]),
			 0);
	assert_true(held[0] == 1 && waits[0] == 4 && held[1] == 0 && waits[1] == 6);
}

static void test_hang_without_a_cycle(void **state)
{
	g_autoptr(run) log = toy_run();
	uint64_t pc = toy_pc(*state, "toy_write", "lock"),
		 read = toy_pc(*state, "toy_read", "read");

	toy_event(log, 0, SECT_BLOCK, read, 0, 0);
	toy_event(log, 0, SECT_READ, read, STATE, 4);
	toy_event(log, 1, SECT_ACQUIRED, pc, LOCK, SECT_LOCK_MUTEX);
	toy_event(log, 1, SECT_BLOCK, read, 0, 0);
	wait_for(log, 2, pc, LOCK);

	g_autoptr(explanation) ex = explain_hang(*state, log);
	g_autofree char *text = explanation_text(ex);

	assert_int_equal(ex->deadlock->len, 0);
	assert_int_equal(ex->blocked->len, 2);
	assert_contains(text, "thread 1, in ioctl, sleeps in toy_read (drivers/toy.c:");
	assert_contains(text, "thread 2, in ioctl, waits for struct toy.lock in toy_write");
	assert_contains(text, "// sleeps, and is never woken");
}

static void test_look_up_is_one_race_and_comes_last(void **state)
{
	enum {
		ROOT,
		SLOT,
		MUTEX,
		FILE_POINTER
	};
	uint32_t find = toy_pc(*state, "toy_look_up", "find");
	uint32_t remove = toy_pc(*state, "toy_forget", "remove");
	uint32_t slot = toy_pc(*state, "idr_find", "slot");
	const struct sim_program program = { {
		{ STEP(CHECK, ROOT, 0, .in_rcu = true, .pc = toy_pc(*state, "idr_find", "root"),
		       .caller = find),
		  STEP(CHECK, SLOT, 0, .in_rcu = true, .pc = slot, .caller = find),
		  STEP(LOCK, MUTEX, 0), STEP(ASSERT, FILE_POINTER, 0), STEP(UNLOCK, MUTEX, 0) },
		{ STEP(LOCK, MUTEX, 0), STEP(STORE, FILE_POINTER, 1),
		  STEP(STORE, ROOT, 1, .pc = toy_pc(*state, "idr_remove", "root"),
		       .caller = remove),
		  STEP(STORE, SLOT, 1, .pc = toy_pc(*state, "idr_remove", "slot"),
		       .caller = remove),
		  STEP(UNLOCK, MUTEX, 0) },
	} };
	g_auto(scene) at = scene_of(&program);

	at.session->symtab = *state;
	scene_preempt(&at, 0, 2);
	scene_explain(&at, 2);
	assert_race(&at, 0, sim_pc(1, 1), sim_pc(0, 3));

	g_autofree char *text = explanation_text(at.ex);
	g_autofree char *identity =
		race_identity(*state, at.run, &g_array_index(at.ex->races, struct race, 1));

	assert_contains(text, "    at       toy_look_up (drivers/toy.c:");
	assert_contains(text, "    through  idr_find (include/linux/idr.h:");
	assert_contains(identity, ": toy_forget / toy_look_up");
}

static void test_preemption_is_named_by_the_caller(void **state)
{
	const struct sim_program program = { {
		{ STEP(CHECK, 0, 0),
		  STEP(LOAD, 1, 0, .pc = toy_pc(*state, "should_failslab", NULL),
		       .caller = toy_pc(*state, "toy_forget", "remove")),
		  STEP(ASSERT, 0, 0) },
		{ STEP(STORE, 0, 1) },
	} };
	g_auto(scene) at = scene_of(&program);

	at.session->symtab = *state;
	scene_preempt(&at, 0, 1);
	scene_explain(&at, 2);

	g_autofree char *text = explanation_text(at.ex);

	assert_contains(text, "main is parked before a read in toy_forget (drivers/toy.c:");
}

static struct coverage *coverage_of(struct symtab *st, struct run *log)
{
	struct coverage *seen = coverage_create(st);
	g_autoptr(GArray) backtracks = g_array_new(false, false, sizeof(struct backtrack));

	for (uint32_t i = 1; i < log->n_events; i += 2) {
		struct backtrack backtrack = { { i - 1, i, CONFLICT_BOTH_ATOMIC },
					       REACH_READY,
					       .splits_section = true };

		g_array_append_val(backtracks, backtrack);
	}
	coverage_add(seen, log, backtracks);
	return seen;
}

static void test_out_of_reach_has_no_noise(void **state)
{
	g_autoptr(run) log = toy_run();
	uint64_t read = toy_pc(*state, "toy_read", "read"),
		 write = toy_pc(*state, "toy_write", "write");
	uint64_t page = 0xffffea00000caa88;

	toy_event(log, 1, SECT_READ, toy_pc(*state, "should_failslab", NULL), STATE, 4);
	toy_event(log, 2, SECT_WRITE, write, STATE, 4);
	toy_event(log, 1, SECT_READ, read, STATE, 4);
	toy_event(log, 2, SECT_WRITE, write, STATE, 4);
	toy_event(log, 1, SECT_READ, toy_pc(*state, "toy_label", "union"), page, 8);
	toy_event(log, 2, SECT_WRITE, write, page, 4);

	g_autoptr(coverage) seen = coverage_of(*state, log);
	// As two copies of an inlined function would be.
	struct unreachable copy = { run_ref(log), 3, 2 };

	g_array_append_val(seen->unreachable, copy);

	g_autoptr(GPtrArray) texts = coverage_out_of_reach(seen);

	assert_int_equal(seen->unreachable->len, 4);
	assert_int_equal(texts->len, 1);
	assert_contains(texts->pdata[0], "struct toy.state: read in toy_read");
}

// All three are parked at their entries. The last listed goes first, and main never does.
static void test_calls_overlap_as_they_ran(void **state)
{
	g_autoptr(run) log = toy_run();

	toy_event(log, 2, SECT_ENTER, 0, 0, 0);
	toy_event(log, 1, SECT_ENTER, 0, 0, 0);
	toy_event(log, 1, SECT_LEAVE, 0, 0, 0);
	toy_event(log, 2, SECT_REPORT, 0, 0, 0);
	log->calls[1].begin = 1;
	log->calls[1].end = 3;
	log->calls[1].flags = SECT_CALL_DONE;

	g_autoptr(coverage) seen = coverage_of(*state, log);

	assert_int_equal(seen->table.overlaps->len, 1);

	const struct overlap *overlap = seen->table.overlaps->pdata[0];

	assert_string_equal(overlap->first, "thread 2 ioctl");
	assert_string_equal(overlap->second, "thread 1 ioctl");
}

static void test_page_keeps_text_as_text(void **state)
{
	g_autoptr(explanation) ex = explain(*state, "</script><img src=x>@DATA@\xff");
	g_autofree char *page = explanation_html(ex);

	assert_contains(page, "\\u003c/script>\\u003cimg src=x>@DATA@");
	assert_contains(page, "\\u003cscript>alert(");
	assert_null(strstr(page, "<img"));
	assert_null(strstr(page, "<script>alert"));
	assert_true(g_utf8_validate(page, -1, NULL));
}

static void test_wrap_loses_nothing(void **state)
{
	static const char *const pieces[] = { "a", "word", " ", "\t", "(", "->", "\xc3\xa9" };
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GRegex) space = g_regex_new("[ \t]", 0, 0, NULL);

	for (unsigned round = 0; round < 500; round++) {
		g_autoptr(GString) text = g_string_new(NULL);
		size_t width = g_rand_int_range(random, 6, 40);

		while (text->len < round % 100)
			g_string_append(text, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);

		g_auto(GStrv) lines = text_wrap(text->str, width, 2);
		g_autofree char *joined = g_strjoinv("", lines);
		g_autofree char *got = g_regex_replace_literal(space, joined, -1, 0, "", 0, NULL);
		g_autofree char *all =
			g_regex_replace_literal(space, text->str, -1, 0, "", 0, NULL);

		assert_fits(lines, width);
		assert_string_equal(got, all);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_data_race_oracle),
		cmocka_unit_test(test_text_and_json),
		cmocka_unit_test(test_identity_ignores_the_order),
		cmocka_unit_test(test_diagram),
		cmocka_unit_test(test_deadlock_is_told_by_its_cycle),
		cmocka_unit_test(test_hang_without_a_cycle),
		cmocka_unit_test(test_look_up_is_one_race_and_comes_last),
		cmocka_unit_test(test_preemption_is_named_by_the_caller),
		cmocka_unit_test(test_out_of_reach_has_no_noise),
		cmocka_unit_test(test_calls_overlap_as_they_ran),
		cmocka_unit_test(test_page_keeps_text_as_text),
		cmocka_unit_test(test_wrap_loses_nothing),
	};

	return cmocka_run_group_tests(tests, toy_open, toy_close);
}
