// SPDX-License-Identifier: GPL-2.0-or-later
// Reading, printing and editing .syz programs, and splitting fuzzer logs.
#include "unit.h"

#include "syz/log.h"

static struct syz_prog *parse(const char *text)
{
	struct syz_prog *prog = NULL;

	assert_ok(syz_prog_parse(text, strlen(text), &prog));
	return prog;
}

static void assert_prints(const struct syz_prog *prog, const char *expected)
{
	g_autofree char *text = syz_prog_print(prog);

	assert_string_equal(text, expected);
}

static void assert_reads_as(const char *text, const char *expected)
{
	g_autoptr(syz_prog) prog = parse(text);
	g_autoptr(syz_prog) again = parse(expected);

	assert_prints(prog, expected);
	assert_prints(again, expected);
}

static void assert_rejected(const char *text, const char *why)
{
	g_autoptr(syz_prog) prog = NULL;

	assert_fails(syz_prog_parse(text, strlen(text), &prog), why);
}

static void every_form_survives_printing(void **state)
{
	const char *text =
		"r0 = f$x(0x1, &(0x7f0000000040)={<r1=>0x0, [0x2, nil], @a=AUTO, @b}) # EINVAL\n"
		"g(r0/0x4+0x1, r1, &AUTO='a#\\n\\'\\x00'/9, &(0x7f0000001000/0x2000)=nil) (async)\n"
		"h(&AUTO=ANY=[@ANYBLOB=\"00ff\"], &AUTO=\"\"/64, &AUTO=\"$eJwDAA==\") (rerun: 3)\n"
		"i(&(0x7f0000000000)) (async, fail_nth: 2)\n";

	assert_reads_as(text, text);
}

static void other_spellings(void **state)
{
	assert_reads_as("\r\n r7=f( 10 ,010,0XfF )\r\n\n# note\ng(r7)\t",
			"r0 = f(0xa, 0x8, 0xff)\ng(r0)\n");
	assert_reads_as("f(&(0x7f0000005000-0x10)='abc'/2, &(0x7f0000000000+0x1000/0x1000))",
			"f(&(0x7f0000004ff0)='ab', &(0x7f0000001000/0x1000)=nil)\n");
	assert_reads_as("r0 = f()\nr0 = g(r0)\nh(r0)", "r0 = f()\nr1 = g(r0)\nh(r1)\n");
}

static void wrapped_calls_are_joined(void **state)
{
	assert_reads_as("r0 =\nf(0x1,\n&AUTO={0x2,\n\"00\nff\"})\n(async)\ng()",
			"r0 = f(0x1, &AUTO={0x2, \"00ff\"}) (async)\ng()\n");
	assert_rejected("f(0x1,\ng(0x2)\n", "line 1: expected a value");
	assert_rejected("f()\ng(&AUTO='a\nb')", "line 2: expected a closing '");
}

static void bad_text_names_its_cause(void **state)
{
	assert_rejected("# nothing\n", "no calls");
	assert_rejected("f(0x10000000000000000)", "64-bit number");
	assert_rejected("f(-1)", "expected a value");
	assert_rejected("f(&(0x20000000))", "outside the 16 MiB");
	assert_rejected("f(&AUTO=\"abc\")", "another digit");
	assert_rejected("f(&AUTO='\\q')", "escape");
	assert_rejected("f(&AUTO=\"\"/99999999)", "do not fit");
	assert_rejected("f() (rerun: 1, fail_nth: 1)", "cannot be combined");
	assert_rejected("f() g()", "end of the line");
	assert_rejected("#{\"sandbox\":\"android\"}\nf()", "line 1: the sandbox \"android\"");

	g_autofree char *brackets = g_strnfill(100000, '[');
	g_autofree char *deep = g_strconcat("f(", brackets, NULL);

	assert_rejected(deep, "nest");
}

static void the_three_headers_agree(void **state)
{
	const char *expected =
		"#{\"threaded\":true,\"collide\":true,\"close_fds\":true,\"procs\":3,"
		"\"tun\":true,\"sandbox\":\"none\"}\nf()\ng() (fail_nth: 5)\n";

	assert_reads_as("# https://example.org/bug\n#{\"threaded\":true,\"collide\":true,\"pro\n"
			"cs\":3,\"sandbox\":\"none\",\"tun\":true,\"fault\":true,\"fault_call\":1,"
			"\"fault_nth\":4,\"new\":7}\nf()\ng()",
			expected);
	assert_reads_as("#{Threaded:true Collide:true Procs:3 Sandbox:none\nFault:true FaultCall:1 "
			"FaultNth:4 EnableTun:true}\nf()\ng()",
			expected);
	assert_reads_as("# {Threaded:true Procs:3 Sandbox:none NetInjection:true LegacyOptions:"
			"{Collide:true Fault:true FaultCall:1 FaultNth:4}}\nf()\ng()",
			expected);
	assert_reads_as(
		"#{Threaded:true Sandbox: FaultCall:-1 UseTmpDir:true HandleSegv:true}\nf()",
		"f()\n");
	assert_reads_as("#{Fault:true FaultCall:0 FaultNth:1000000}\nf()",
			"#{\"close_fds\":true,\"sandbox\":\"\"}\nf() (fail_nth: 1000000)\n");
	assert_reads_as("# {just: a remark}\nf()", "f()\n");
	assert_reads_as("#{\"close_fds\":false}\nf()",
			"#{\"close_fds\":false,\"sandbox\":\"\"}\nf()\n");
}

static void editing_keeps_results_apart(void **state)
{
	g_autoptr(syz_prog) a = parse("r0 = f()\ng(r0, &AUTO=<r1=>0x0)");
	g_autoptr(syz_prog) joined = syz_prog_join(a, a);
	const char *text = "r0 = f()\ng(r0, &AUTO=<r1=>0x0)\n# next process\n"
			   "r2 = f()\ng(r2, &AUTO=<r3=>0x0)\n";

	assert_prints(joined, text);
	assert_reads_as(text, text);
	syz_prog_remove_call(joined, 0);
	syz_prog_remove_call(joined, 0);
	assert_int_equal(syz_prog_processes(joined), 1);
	syz_prog_duplicate_async(joined, 1, 1);
	assert_prints(joined, "r0 = f()\ng(r0, &AUTO=0x0) (async)\ng(r0, &AUTO=<r1=>0x0)\n");
}

static GPtrArray *split(const char *text, unsigned times)
{
	g_autoptr(syz_log) log = syz_log_new();
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	while (times--)
		for (char **line = lines; *line; line++)
			syz_log_feed(log, *line, strlen(*line));
	return syz_log_entries(log);
}

static void logs_of_every_age(void **state)
{
	g_autoptr(GPtrArray) entries = split(
		"before(0x1)\n"
		"2018/03/09 10:11:12 executing program 4:\n"
		"r0 = f(0x1[   12.345678] torn by the kernel\n"
		"[   12.345679] more(0x1)\n"
		"g(r0,\n0x2)\n"
		"10:11:12 executing program 1 (fault-call:1 fault-nth:6):\nf()\nsome words\ng()\n"
		"executing program 2:\n"
		"1m2.5s ago: executing program 3 (id=917):\nh() (async)\n"
		"kernel console output (not intermixed with test programs):\nafter()",
		1);
	struct syz_log_entry **entry = (void *)entries->pdata;

	assert_int_equal(entries->len, 3);
	assert_prints(entry[0]->prog, "g(r0, 0x2)\n");
	assert_int_equal(syz_prog_call(entry[0]->prog, 0)->line, 5);
	assert_int_equal(entry[0]->proc, 4);
	assert_true(entry[0]->id == -1);
	assert_prints(entry[1]->prog, "f()\ng() (fail_nth: 7)\n");
	assert_prints(entry[2]->prog, "h() (async)\n");
	assert_int_equal(entry[2]->id, 917);
}

static void a_long_log_keeps_its_last_programs(void **state)
{
	g_autoptr(GPtrArray) entries = split("executing program 0:\nf()", 2 * SYZ_LOG_MAX_PROGRAMS);
	const struct syz_log_entry *first = entries->pdata[0];

	assert_int_equal(entries->len, SYZ_LOG_MAX_PROGRAMS);
	assert_int_equal(first->line, 2 * SYZ_LOG_MAX_PROGRAMS + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form_survives_printing),
		cmocka_unit_test(other_spellings),
		cmocka_unit_test(wrapped_calls_are_joined),
		cmocka_unit_test(bad_text_names_its_cause),
		cmocka_unit_test(the_three_headers_agree),
		cmocka_unit_test(editing_keeps_results_apart),
		cmocka_unit_test(logs_of_every_age),
		cmocka_unit_test(a_long_log_keeps_its_last_programs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
