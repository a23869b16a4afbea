// SPDX-License-Identifier: GPL-2.0-or-later
// A fuzzer's log that has passed through other tools.
#include "syz/log.h"
#include "unit.h"

static void assert_prints(const struct syz_prog *prog, const char *expected)
{
	g_autofree char *text = syz_prog_print(prog);

	assert_string_equal(text, expected);
}

static void logs_with_a_margin(void **state)
{
	static const char *const margins[] = {
		"2025-12-07T10:11:12.1234567Z ", "log0:17:", "vm-1  | ",
		"Dec  7 10:11:12 box syz-manager[9]: ", "[   12.500000] "
	};
	static const char *const lines[] = { "2.5s ago: executing program 33 (id=12):",
					     "r0\u00a0=\u00a0f(0x1)",
					     "g(r0,",
					     "0x2)",
					     "",
					     "10:11:12 executing program 1:",
					     "h()" };

	for (size_t i = 0; i < G_N_ELEMENTS(margins); i++) {
		g_autoptr(syz_log) log = syz_log_new();

		for (size_t j = 0; j < G_N_ELEMENTS(lines); j++) {
			g_autofree char *line = g_strconcat(margins[i], lines[j], NULL);

			syz_log_feed(log, line, strlen(line));
		}

		g_autoptr(GPtrArray) entries = syz_log_entries(log);
		struct syz_log_entry **entry = (void *)entries->pdata;

		assert_int_equal(entries->len, 2);
		assert_prints(entry[0]->prog, "r0 = f(0x1)\ng(r0, 0x2)\n");
		assert_prints(entry[1]->prog, "h()\n");
		// A program that hung is logged under a proc that it never had.
		assert_int_equal(syz_log_match_comm(entry[0], "syz.0.12"), SYZ_COMM_SAME_PROGRAM);
		assert_int_equal(syz_log_match_comm(entry[0], "syz.0.112"), SYZ_COMM_OTHER);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(logs_with_a_margin) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
