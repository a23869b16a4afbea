// SPDX-License-Identifier: GPL-2.0-or-later
// What comes into the guest with an ordinary test program, and what its end means.
#include <unistd.h>

#include "abi/test.h"
#include "run/fail_on.h"
#include "run/inputs.h"
#include "run/overlay.h"
#include "run/userland.h"
#include "unit.h"
#include "util/file.h"
#include "util/proc.h"

static struct temp_dir *scratch;

static void put(const char *path, const char *text)
{
	g_autofree char *dir = g_path_get_dirname(path);

	assert_ok(file_make_dir(dir));
	assert_ok(file_write(path, text, strlen(text)));
}

static struct program *load(const char *path, const char *cflags)
{
	struct program *loaded = NULL;

	assert_ok(program_load_with(path, &(struct program_inputs){ .cflags = (char *)cflags },
				    &loaded));
	return loaded;
}

static bool has(const struct program *loaded, const char *suffix)
{
	ptr_array_each(const struct guest_file, file, loaded->files)
		if (g_str_has_suffix(file->path, suffix))
			return true;
	return false;
}

static void test_a_script_brings_what_it_names_in_its_suite(void **state)
{
	put("secret", "");
	put("suite/kselftest_harness.h", "");
	put("suite/.hidden", "");
	put("suite/lib.sh", "helper() { sort data; }\n");
	put("suite/net/data", "");
	put("suite/net/unnamed", "");
	assert_int_equal(symlink("../../secret", "suite/net/link"), 0);
	put("suite/net/test.sh", "#!/usr/bin/env bash\n"
				 ". \"$(dirname \"$0\")/../lib.sh\" # tail unnamed\n"
				 "cat ../../secret ../.hidden link\n");

	g_autoptr(program) loaded = load("suite/net/test.sh", NULL);

	assert_true(userland_is_test(loaded));
	assert_true(has(loaded, "/usr/bin/env") && has(loaded, "bin/bash") &&
		    has(loaded, "/libc.so.6") && has(loaded, "/ld-linux-x86-64.so.2"));
	assert_true(has(loaded, "bin/cat") && has(loaded, "bin/sort"));
	assert_true(has(loaded, SECT_TEST_FOLDER "/net/test.sh") &&
		    has(loaded, SECT_TEST_FOLDER "/lib.sh") &&
		    has(loaded, SECT_TEST_FOLDER "/net/data"));
	assert_false(has(loaded, "/tail") || has(loaded, "/unnamed"));
	assert_false(has(loaded, "/secret") || has(loaded, "/.hidden") || has(loaded, "/net/link"));
}

static void test_c_takes_flags_and_a_shared_library(void **state)
{
	put("lib/answer.h", "int answer(void);\n");
	put("lib/answer.c", "int answer(void) { return 42; }\n");
	put("ask.c", "#include \"answer.h\"\nint main(void) { return answer() != WANTED; }\n");
	assert_ok(
		proc_output(&(struct proc_opts){ .argv = STRV("cc", "-shared", "-fPIC", "-o",
							      "lib/libanswer.so", "lib/answer.c") },
			    NULL));

	g_autoptr(program) loaded = load("ask.c", "-Ilib '-DWANTED=6 * 7' -L lib -lanswer");
	g_autoptr(program) orphan = NULL;

	assert_true(has(loaded, "/libanswer.so") && has(loaded, "/libc.so.6"));
	assert_false(userland_is_test(loaded));
	assert_ok(file_write("ask", g_bytes_get_data(loaded->binary, NULL),
			     g_bytes_get_size(loaded->binary)));
	assert_fails(program_load("ask", &orphan), "it needs libanswer.so");
	assert_fails(program_load("ask.c", &orphan), "--cflags");
}

static void test_c_brings_a_shell_only_if_it_calls_one(void **state)
{
	put("quiet.c", "int main(void) { return puts(\"cat\"); }\n");
	put("shell.c", "int main(void) { return system(\"cat /a | sort -o tail\"); }\n");

	g_autoptr(program) quiet = load("quiet.c", NULL), shell = load("shell.c", NULL);

	assert_int_equal(quiet->files->len, 0);
	assert_true(has(shell, "/bin/sh") && has(shell, "bin/cat") && has(shell, "bin/sort"));
	assert_false(has(shell, "/tail"));
}

static void test_a_skip_is_neither_a_pass_nor_a_failure(void **state)
{
	static const struct {
		int status;
		const char *output, *trouble;
		bool fails;
	} cases[] = {
		{ 0, "# Totals: pass:1 fail:0 xfail:0 xpass:0 skip:1 error:0\n" },
		{ 0, "# Totals: pass:0 fail:0 xfail:0 xpass:0 skip:2 error:0\n", "every case" },
		{ 4, "SKIP: need ip\n", "(exit status 4): SKIP: need ip" },
		{ 32, "a.c:9: TCONF: no quota\n", "a.c:9: TCONF: no quota" },
		{ 32, "mount: bad superblock\n", "exited with status 32", true },
		{ 1, "./t.sh: line 3: jq: command not found\n", "lacks a command" },
		{ 0, "./t.sh: 3: jq: not found\n", "lacks a command" },
		{ 1, "not ok 1\n", "exited with status 1", true },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(run) ended = run_new();

		ended->end = SECT_END_EXITED;
		ended->wait_status = cases[i].status << 8;
		ended->output = g_strdup(cases[i].output);

		g_autofree char *trouble = run_trouble(ended);

		if (cases[i].trouble)
			assert_contains(trouble, cases[i].trouble);
		else
			assert_null(trouble);
		run_judge(ended, RUN_FAIL_ON_EXIT);
		assert_int_equal(ended->title != NULL, cases[i].fails);
	}
}

static int set_up(void **state)
{
	assert_ok(temp_dir_create(NULL, &scratch));
	g_setenv("XDG_CACHE_HOME", scratch->path, true);
	return chdir(scratch->path);
}

static int tear_down(void **state)
{
	temp_dir_destroy(scratch);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_script_brings_what_it_names_in_its_suite),
		cmocka_unit_test(test_c_takes_flags_and_a_shared_library),
		cmocka_unit_test(test_c_brings_a_shell_only_if_it_calls_one),
		cmocka_unit_test(test_a_skip_is_neither_a_pass_nor_a_failure),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
