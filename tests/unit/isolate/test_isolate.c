// SPDX-License-Identifier: GPL-2.0-or-later

#include "analysis/channel.h"
#include "executor/isolate/compare.c" // NOLINT(bugprone-suspicious-include): a guest source
#include "isolate/isolate.h"
#include "unit.h"

#define STEADY(alone, beside) { alone, alone, alone, beside, beside, beside }

static void test_comparing_rounds(void **state)
{
	static const struct {
		const char *texts[ALL_ROUNDS];
		bool ignore_numbers, differs, masked;
		const char *beside;
	} cases[] = {
		{ STEADY("a  1\n", "a 1\n") },
		{ STEADY("a\nb 1\n", "a\nb 2\n"), .differs = true, .beside = "b 2\n" },
		{ STEADY("a\n", "a\nb\n"), .differs = true, .beside = "b\n" },
		{ STEADY("a\nb\n", "a\n"), .differs = true, .beside = "" },
		{ STEADY("n 1", "n 2"), .ignore_numbers = true, .masked = true },
		{ STEADY("n 1", "m 2"), .ignore_numbers = true, .differs = true, .beside = "m 2" },
		// A clock, alone and beside a leak.
		{ { "t 1", "t 2", "t 3", "t 4", "t 5", "t 6" }, .masked = true },
		{ { "1 a", "2 a", "3 a", "4 b", "5 b", "6 b" },
		  .differs = true,
		  .masked = true,
		  .beside = "4 b" },
		// Noise in only one half, and a list that grows by itself.
		{ { "0", "0", "0", "1", "1", "0" }, .masked = true },
		{ { "a", "a b", "a b", "a b c", "a b c", "a b c" }, .masked = true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		struct comparison got = compare_rounds(cases[i].texts, cases[i].ignore_numbers);

		if (got.differs != cases[i].differs || got.masked != cases[i].masked ||
		    !streq(got.beside, cases[i].beside))
			fail_msg("case %zu: differs %d, masked %d", i, got.differs, got.masked);
	}
}

static void test_channels_put_data_first(void **state)
{
	enum {
		SENDS,
		RECEIVES,
		BASELINE,
		OTHER
	};
	const enum channel_role roles[] = { CHANNEL_SENDS, CHANNEL_RECEIVES, CHANNEL_BASELINE,
					    CHANNEL_NONE };
	struct sect_event events[] = {
		{ .kind = SECT_READ, .call = BASELINE, .addr = 0x10, .value = 1 },
		{ .kind = SECT_WRITE, .call = SENDS, .addr = 0x10, .size = 0x28 },
		{ .kind = SECT_ALLOC, .call = OTHER, .addr = 0x30 },
		{ .kind = SECT_READ, .call = RECEIVES, .addr = 0x10, .value = 1 },
		{ .kind = SECT_READ, .call = RECEIVES, .addr = 0x18, .value = 5 },
		{ .kind = SECT_WRITE, .call = RECEIVES, .addr = 0x18 },
		{ .kind = SECT_READ, .call = RECEIVES, .addr = 0x20, .value = 0xffff888000000000 },
		{ .kind = SECT_READ, .call = RECEIVES, .addr = 0x28, .value = 7 },
		{ .kind = SECT_READ, .call = RECEIVES, .addr = 0x30, .value = 7 },
	};
	const uint32_t expected[] = { 7, 6, 4, 3 };

	for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
		events[i].pc = i;
		events[i].size = events[i].size ?: 8;
		events[i].flags = SECT_HAS_VALUE;
	}

	g_autoptr(GArray) channels = channels_find(
		&(struct run){ .events = events, .n_events = G_N_ELEMENTS(events) }, roles);

	assert_int_equal(channels->len, G_N_ELEMENTS(expected));
	for (size_t i = 0; i < channels->len; i++) {
		assert_int_equal(g_array_index(channels, struct conflict, i).first, 1);
		assert_int_equal(g_array_index(channels, struct conflict, i).second, expected[i]);
	}
}

static struct isolation *judge(const char *output, const char *title)
{
	g_autoptr(run) done = run_new();

	done->end = SECT_END_EXITED;
	done->wait_status = 0;
	done->output = g_strdup(output);
	done->title = g_strdup(title);
	return isolate_judge(NULL, NULL, done);
}

static void test_verdicts(void **state)
{
	g_autoptr(isolation) fresh = judge("compared\t9\t2\n", NULL);
	g_autoptr(isolation) leak = judge("differs\t0\t3\t/a\tx\ty\ncompared\t9\t0\n", "abort");
	g_autoptr(isolation) failed = judge("trouble\tthe sender failed\ncompared\t9\t0\n", NULL);
	g_autoptr(isolation) cut = judge("differs\t0\t3\t/a\tx\ty\n", NULL);
	g_autoptr(isolation) aborted = judge("compared\t9\t0\n", "abort");

	assert_int_equal(fresh->verdict, VERDICT_CLEAN);
	assert_int_equal(fresh->masked, 2);
	assert_int_equal(leak->verdict, VERDICT_FAILURE);
	assert_string_equal(leak->title, "isolation leak in read of /a");
	assert_string_equal(failed->reason, "the sender failed");
	assert_int_equal(cut->verdict, VERDICT_INCONCLUSIVE);
	assert_int_equal(aborted->verdict, VERDICT_INCONCLUSIVE);
}

static struct program *side(const char *path, const char *text)
{
	struct program *new = program_new(PROGRAM_BINARY, "side");

	new->binary = g_bytes_new_static(text, strlen(text));
	program_add_file(new, path, GUEST_FILE, 0644, new->binary);
	return new;
}

static void test_each_side_keeps_its_own_files(void **state)
{
	g_autoptr(program) sender = side("/sect/code", "one");
	g_autoptr(program) receiver = side("/sect/code", "two");
	g_autoptr(program) first = side("/etc/a", "one");
	g_autoptr(program) second = side("/etc/a", "two");
	g_autoptr(program) both = NULL;

	assert_fails(isolate_program(first, second, &both), "different files at /etc/a");
	assert_ok(isolate_program(sender, receiver, &both));

	const struct guest_file *last = both->files->pdata[both->files->len - 1];

	assert_string_equal(last->path, "/sect/receiver/code");
	assert_ptr_equal(last->data, receiver->binary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_comparing_rounds),
		cmocka_unit_test(test_channels_put_data_first),
		cmocka_unit_test(test_verdicts),
		cmocka_unit_test(test_each_side_keeps_its_own_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
