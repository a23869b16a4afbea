// SPDX-License-Identifier: GPL-2.0-or-later
// The `step` commands, on a hand-written log of the toy kernel.
#include "step/stepper.h"
#include "blame/blame.h"
#include "toy.h"
#include "unit.h"

#define STATE (TOY_OBJECT + 8)
#define LOCK (TOY_OBJECT + 16)
#define TITLE "KASAN: null-ptr-deref Read in toy_read"

// Thread 1 is parked before READ, and thread 2 writes in the meantime.
enum {
	ENTER_1,
	LABEL,
	ENTER_2,
	ASK,
	ACQUIRE,
	WRITE,
	UNLOCK,
	LEAVE_2,
	READ,
	REPORT
};

struct fixture {
	struct runner runner; // gives the run with the other order
	struct session session;
	struct stepper *stepper;
};

static void add_writer(struct symtab *st, struct run *log)
{
	uint64_t lock = toy_pc(st, "toy_write", "lock");

	toy_event(log, 2, SECT_ENTER, 0, 0, 0)->key = 100 + ENTER_2;
	toy_event(log, 2, SECT_LOCK, lock, LOCK, SECT_LOCK_MUTEX)->key = 100 + ASK;
	toy_event(log, 2, SECT_ACQUIRED, lock, LOCK, SECT_LOCK_MUTEX)->key = 100 + ACQUIRE;
	toy_event(log, 2, SECT_WRITE, toy_pc(st, "toy_write", "write"), STATE, 4)->key =
		100 + WRITE;
	toy_event(log, 2, SECT_UNLOCK, toy_pc(st, "toy_write", "unlock"), LOCK, SECT_LOCK_MUTEX);
	toy_event(log, 2, SECT_LEAVE, 0, 0, 0);
	log->calls[2].flags = SECT_CALL_DONE;
}

static struct run *make_run(struct symtab *st, bool racy)
{
	struct run *log = toy_run();

	toy_event(log, 1, SECT_ENTER, 0, 0, 0);
	toy_event(log, 1, SECT_READ, toy_pc(st, "toy_label", "union"), TOY_OBJECT + 176, 8);
	if (racy)
		add_writer(st, log);

	struct sect_event *read =
		toy_event(log, 1, SECT_READ, toy_pc(st, "toy_read", "read"), STATE, 4);

	read->key = 100 + READ;
	read->value = racy ? 7 : 0;
	read->flags |= SECT_HAS_VALUE;
	if (!racy) {
		add_writer(st, log);
		log->calls[1].flags = SECT_CALL_DONE;
		log->calls[1].result = -22;
		return log;
	}
	toy_event(log, 1, SECT_REPORT, 0, 0, 0);
	toy_preempt(log, ENTER_2, READ);
	log->failed_at = REPORT;
	log->title = g_strdup(TITLE);
	return log;
}

static struct sr_error *submit(struct runner *runner, unsigned slot, const struct run_job *job)
{
	return NULL;
}

static struct sr_error *collect(struct runner *runner, unsigned slot, struct run **ret)
{
	*ret = make_run(((struct fixture *)runner)->session.symtab, false);
	return NULL;
}

static int set_up(void **state)
{
	struct fixture *f = g_new0(struct fixture, 1);
	g_autoptr(run) log = make_run(*state, true);
	g_autoptr(GArray) rules = run_schedule(log);

	f->runner = (struct runner){ 1, submit, collect };
	f->session = (struct session){ .symtab = *state, .runner = &f->runner };
	assert_ok(stepper_create(&f->session, log, rules, &f->stepper));
	f->stepper->races = g_array_new(FALSE, FALSE, sizeof(struct race));
	g_array_append_vals(f->stepper->races, &(struct race){ WRITE, READ, true }, 1);
	*state = f;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	stepper_destroy(f->stepper);
	*state = f->session.symtab;
	g_free(f);
	return 0;
}

static struct stepper *stepper_of(void **state)
{
	return ((struct fixture *)*state)->stepper;
}

static const char *say(void **state, const char *line)
{
	g_string_truncate(stepper_of(state)->out, 0);
	assert_ok(stepper_execute(stepper_of(state), line));
	return stepper_of(state)->out->str;
}

static void assert_goes(void **state, const char *line, size_t event)
{
	say(state, line);
	assert_int_equal(stepper_of(state)->at, event);
}

static void it_walks_in_each_unit(void **state)
{
	assert_int_equal(stepper_of(state)->at, ENTER_1);
	assert_goes(state, "next", LABEL);
	assert_goes(state, "next own", READ);
	assert_goes(state, "back", WRITE);
	assert_goes(state, "back event 2", ASK);
	assert_goes(state, "b call", ENTER_2);
	assert_goes(state, "back call", ENTER_1);
	assert_contains(say(state, "back"), "no earlier access");
	assert_false(stepper_of(state)->moved);
	assert_contains(say(state, "n sw"), "switch 1: thread 1 is parked at toy_read");
	assert_int_equal(stepper_of(state)->at, ENTER_2);
	assert_goes(state, "next 1000", READ);
	assert_goes(state, "  goto\t3 # a comment\r\n", ASK);
	assert_goes(state, "start", ENTER_1);
	assert_goes(state, "switch 1", ENTER_2);
}

static void it_goes_to_the_race_and_the_crash(void **state)
{
	assert_contains(say(state, "race"), "on struct toy.state, confirmed");
	assert_int_equal(stepper_of(state)->at, WRITE);
	assert_goes(state, "race second 1", READ);
	assert_goes(state, "rfind toy_write", UNLOCK);
	assert_goes(state, "find toy_read", READ);
	assert_contains(say(state, "find toy_write"), "No later event");
	assert_contains(say(state, "crash"), TITLE);
	assert_true(stepper_of(state)->at == READ && stepper_of(state)->at_failure);
	assert_goes(state, "back", WRITE);
	assert_false(stepper_of(state)->at_failure);
}

static void it_shows_the_place(void **state)
{
	say(state, "race");
	assert_contains(say(state, "where"),
			"thread 2: write struct toy.state, 4 at 0xffff888000001008");
	assert_contains(say(state, "stack"), "#0  toy_write at drivers/");
	assert_contains(strstr(say(state, "source"), "=>"), "toy->state = state;");
	assert_contains(strstr(say(state, "disas"), "=>"), "toy_write+");
	assert_contains(say(state, "threads"), "thread 1     parked in ioctl, at toy_read");
	assert_contains(say(state, "locks"), "thread 2 holds struct toy.lock, taken at event 4");
	say(state, "goto 4");
	assert_contains(say(state, "locks"), "thread 2 holds");
	say(state, "goto 6");
	assert_contains(say(state, "locks"), "No thread holds a lock");
	assert_contains(say(state, "calls"), "thread 2: ioctl = 0");
	assert_contains(say(state, "schedule"), "thread 2 runs from event 2");
}

static void it_lists_accesses(void **state)
{
	static const char *const forms[] = {
		"accesses",
		"accesses toy.state",
		"accesses struct toy.state",
		"accesses 0xffff88800000100b",
		"accesses ffff888000001000 9",
	};

	say(state, "race");
	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
		g_auto(GStrv) lines = g_strsplit(say(state, forms[i]), "\n", -1);

		assert_int_equal(g_strv_length(lines), 3);
		assert_contains(lines[0], "=>     5  thread 2: write");
		assert_contains(lines[1], "thread 1: read struct toy.state");
	}
	assert_contains(say(state, "accesses toy"), "toy_label");
	assert_contains(say(state, "accesses toy.stat"), "No logged access");
	assert_contains(say(state, "accesses 0xffff88800000100c"), "No logged access");
}

static void flip_says_what_changed(void **state)
{
	say(state, "race");

	const char *text = say(state, "flip");

	assert_contains(text, "The second now comes first");
	assert_contains(text, "The failure is gone");
	assert_contains(text, "the read of event 8: 0x7, now 0");
	assert_contains(text, "thread 1: ioctl: no return, now -22 (EINVAL)");
	assert_null(strstr(text, "thread 2: ioctl"));
	assert_int_equal(stepper_of(state)->at, WRITE);
}

static void flip_does_not_call_a_data_race_no_failure(void **state)
{
	g_clear_pointer(&stepper_of(state)->run->title, g_free);
	say(state, "race");
	assert_contains(say(state, "flip"),
			"Nothing crashes, as before. The data race is not caught");
}

static void bad_commands_change_nothing(void **state)
{
	static const char *const cases[][2] = {
		{ "frobnicate", "not a command" }, { "s", "ambiguous" },
		{ "goto", "usage: goto EVENT" },   { "goto 10", "from 0 to 9" },
		{ "goto -1", "from 0 to 9" },      { "next 0", "the count" },
		{ "next furlong", "not a unit" },  { "next 2 call", "before the count" },
		{ "switch 2", "from 1 to 1" },     { "race 2", "from 1 to 1" },
		{ "race third", "usage" },         { "accesses 12", "neither" },
		{ "source", "no place" },          { "gdb", "cannot be opened" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		assert_fails(stepper_execute(stepper_of(state), cases[i][0]), cases[i][1]);
		assert_int_equal(stepper_of(state)->at, ENTER_1);
	}
}

static void assert_completes(void **state, const char *before, const char *prefix,
			     const char *words)
{
	g_auto(GStrv) matches = stepper_complete(stepper_of(state), before, prefix);
	g_autofree char *joined = g_strjoinv(" ", matches);

	assert_string_equal(joined, words);
}

static void it_completes_and_helps(void **state)
{
	g_auto(GStrv) names = stepper_complete(stepper_of(state), "", "");
	g_autofree char *help = g_strdup(say(state, "help"));

	assert_completes(state, " ", "st", "stack start");
	assert_completes(state, "back ", "s", "switch");
	assert_completes(state, "find ", "toy_", "toy_label toy_read toy_write");
	assert_completes(state, "accesses ", "toy.s", "toy.state");
	assert_completes(state, "nonsense ", "", "");
	for (char **name = names; *name; name++)
		assert_contains(help, *name);
	assert_true(stepper_repeats("next call") && !stepper_repeats("flip") &&
		    !stepper_repeats(""));
	say(state, "quit");
	assert_true(stepper_of(state)->done);
}

// No order of commands and arguments leaves the log, whatever they say.
static void random_lines_stay_in_the_log(void **state)
{
	static const char *const words[] = { "",       "",    "",       "0",
					     "3",      "99",  "own",    "switch",
					     "second", "toy", "struct", "0xffffffffffffffff",
					     "\xff" };
	g_auto(GStrv) names = stepper_complete(stepper_of(state), "", "");
	g_autoptr(GRand) rand = g_rand_new_with_seed(3);

	for (int i = 0; i < 2000; i++) {
		g_autofree char *line =
			g_strjoin(" ", names[g_rand_int(rand) % g_strv_length(names)],
				  words[g_rand_int(rand) % G_N_ELEMENTS(words)],
				  words[g_rand_int(rand) % G_N_ELEMENTS(words)], NULL);

		sr_error_free(stepper_execute(stepper_of(state), line));
		assert_in_range(stepper_of(state)->at, ENTER_1, REPORT);
	}
}

#define stepper_test(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		stepper_test(it_walks_in_each_unit),
		stepper_test(it_goes_to_the_race_and_the_crash),
		stepper_test(it_shows_the_place),
		stepper_test(it_lists_accesses),
		stepper_test(flip_says_what_changed),
		stepper_test(flip_does_not_call_a_data_race_no_failure),
		stepper_test(bad_commands_change_nothing),
		stepper_test(it_completes_and_helps),
		stepper_test(random_lines_stay_in_the_log),
	};

	return cmocka_run_group_tests(tests, toy_open, toy_close);
}
