// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"
#include "vm/stream.h"

static void rebasing_the_clock_keeps_its_sum(void **state)
{
	uint8_t stream[] = "x\x05\x0ctimer/icount\0\0\0\1"
			   "\0\0\0\0\0\0\0\xff"
			   "\0\0\0\1\0\0\0\1";

	assert_false(stream_rebase_clock(stream, sizeof(stream) - 2));
	assert_true(stream_rebase_clock(stream, sizeof(stream) - 1));
	assert_memory_equal(stream + 19, "\0\0\0\1\0\0\1\0\0\0\0\0\0\0\0\0", 16);
}

static void a_paused_guest_is_called_running(void **state)
{
	uint8_t stream[] = "x" STREAM_PAUSED_STATE;

	assert_true(stream_mark_running(stream, sizeof(stream)));
	assert_string_equal((char *)stream, "xrunning");
	assert_false(stream_mark_running(stream, sizeof(stream)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rebasing_the_clock_keeps_its_sum),
		cmocka_unit_test(a_paused_guest_is_called_running),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
