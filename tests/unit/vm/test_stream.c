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

#define HEADER "QEVM\0\0\0\3"
#define SECTION(number, name, contents) "\4\0\0\0" number name "\0\0\0\0" contents "~\0\0\0" number
#define BYTES(text) \
	g_byte_array_append(g_byte_array_new(), (const uint8_t *)(text), sizeof(text) - 1)

static void devices_are_replaced_without_the_recorders_state(void **state)
{
	const char wanted[] =
		HEADER "ram" SECTION("\1", "\5timer", "new") SECTION("\3", "\3cpu", "new");
	g_autoptr(GByteArray) stream =
		BYTES(HEADER "ram" SECTION("\1", "\5timer", "old") SECTION("\2", "\3cpu", "old"));
	g_autoptr(GByteArray) devices = BYTES(HEADER SECTION("\1", "\5timer", "new") SECTION(
		"\2", "\6replay", "~") SECTION("\3", "\3cpu", "new"));
	g_autoptr(GByteArray) cut_off = BYTES(HEADER SECTION("\2", "\6replay", "~"));

	assert_false(stream_replace_devices(stream, cut_off));
	assert_true(stream_replace_devices(stream, devices));
	assert_int_equal(stream->len, sizeof(wanted) - 1);
	assert_memory_equal(stream->data, wanted, stream->len);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rebasing_the_clock_keeps_its_sum),
		cmocka_unit_test(a_paused_guest_is_called_running),
		cmocka_unit_test(devices_are_replaced_without_the_recorders_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
