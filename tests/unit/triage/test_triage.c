// SPDX-License-Identifier: GPL-2.0-or-later
// Triage's steps that need no guest: from files to candidates, and from results to a summary.
#include <unistd.h>

#include "triage/candidate.h"
#include "triage/summary.h"
#include "triage/triage.h"
#include "unit.h"
#include "util/file.h"

#define REPORT(comm, call)                                                              \
	"general protection fault: 0000\nCPU: 0 PID: 9 Comm: " comm " Not tainted 6\n"  \
	"RIP: 0010:box_peek+0x1/0x2\nCall Trace:\n box_ioctl+0x1/0x2\n __x64_sys_" call \
	"+0x1/0x2\n\n"

static int make_folder(void **state)
{
	assert_ok(temp_dir_create(NULL, (struct temp_dir **)state));
	return 0;
}

static int remove_folder(void **state)
{
	temp_dir_destroy(*state);
	return 0;
}

static char *path_of(void **state, const char *name)
{
	return g_build_filename(((struct temp_dir *)*state)->path, name, NULL);
}

static void put(void **state, const char *name, const char *text)
{
	g_autofree char *path = path_of(state, name);
	g_autofree char *dir = g_path_get_dirname(path);

	assert_ok(file_make_dir(dir));
	assert_ok(file_write(path, text, strlen(text)));
}

static GPtrArray *find(void **state, const char *name)
{
	g_autofree char *path = path_of(state, name);
	GPtrArray *crashes;

	assert_ok(crashes_find((char *[]){ path, NULL }, NULL, &crashes));
	return crashes;
}

/** @expected has each crash's name and its number of files. */
static void assert_finds(void **state, const char *name, const char *expected)
{
	g_autoptr(GPtrArray) crashes = find(state, name);
	g_autoptr(GString) seen = g_string_new(NULL);

	ptr_array_each(const struct crash, crash, crashes)
		g_string_append_printf(seen, "%s:%u ", crash->name, crash->files->len);
	assert_string_equal(seen->str, expected);
}

static void test_easy_crashes_come_first(void **state)
{
	g_autofree char *loop = path_of(state, "work/crashes/loop");

	put(state, "work/corpus.db", "");
	put(state, "work/crashes/a/description", "");
	put(state, "work/crashes/b/log0", "");
	put(state, "work/crashes/b/machineInfo0", "");
	put(state, "work/crashes/c/repro.cprog", "");
	put(state, "work/crashes/d/log10.gz", "");
	put(state, "work/crashes/d/repro.prog", "");
	put(state, "work/crashes/e/unknown", "");
	assert_int_equal(symlink(".", loop), 0);
	assert_finds(state, "work", "d:2 c:1 b:1 a:1 e:0 ");
	assert_finds(state, "work/crashes", "d:2 c:1 b:1 a:1 e:0 ");
	assert_finds(state, "work/crashes/b", "b:1 ");
}

static void test_loose_files(void **state)
{
	put(state, "one/report.txt", REPORT("a", "read"));
	put(state, "one/repro.syz", "getpid()\n");
	put(state, "one/repro.c", "");
	assert_finds(state, "one", "repro.c:3 ");

	put(state, "many/a", "10:11:12 executing program 1:\ngetpid()\n");
	put(state, "many/b", "// A comment.\n#include <stdio.h>\n");
	put(state, "many/c", "> r0 = getpid()\r\n");
	put(state, "many/d", REPORT("a", "read"));
	assert_finds(state, "many", "c:1 b:1 a:1 d:1 ");
}

static void test_numbers_tell_crashes_apart(void **state)
{
	put(state, "a/crash.1.log", REPORT("a", "read"));
	put(state, "a/crash.1.repro.syz.gz", "getpid()\n");
	put(state, "a/crash.2.log", REPORT("a", "read"));
	put(state, "a/v6.12.1.txt", REPORT("a", "read"));
	put(state, "a/v6.12.2.txt", REPORT("a", "read"));
	assert_finds(state, "a", "crash.1.log:2 crash.2.log:1 v6.12.1.txt:1 v6.12.2.txt:1 ");
}

static void test_a_folder_for_each_bug(void **state)
{
	static const char *const files[] = { "repro.c",    "repro.syz", "report.txt", "console.log",
					     "config.txt", "vmlinux",   "README.md" };

	for (size_t i = 0; i < 2 * G_N_ELEMENTS(files); i++) {
		g_autofree char *name =
			g_strdup_printf("crashes/may/bug%zu/%s", i % 2, files[i / 2]);

		put(state, name, "");
	}
	put(state, "crashes/old/summary.json", "");
	put(state, "crashes/old/results/a/repro.c", "");
	assert_finds(state, "crashes", "bug0:4 bug1:4 ");
}

static void test_a_long_console_joins_its_reproducer(void **state)
{
	g_autofree char *boot = g_strnfill(9000, '\n');
	g_autofree char *console = g_strconcat(boot, REPORT("a", "read"), NULL);

	put(state, "a/mine.syz", "getpid()\n");
	put(state, "a/serial.txt", console);
	assert_finds(state, "a", "mine.syz:2 ");
}

static void test_a_report_that_looks_like_a_program(void **state)
{
	put(state, "mail", "It crashes in\nclose(r0) now:\n" REPORT("a", "close"));

	g_autoptr(GPtrArray) crashes = find(state, "mail");
	g_autoptr(ranking) found = NULL;

	assert_ok(ranking_read(crashes->pdata[0], &found));
	assert_string_equal(found->title, "general protection fault in box_peek");
}

static struct ranking *read_log(void **state, const char *log)
{
	put(state, "crash/log0", log);

	g_autoptr(GPtrArray) crashes = find(state, "crash");
	struct ranking *found;

	assert_ok(ranking_read(crashes->pdata[0], &found));
	return found;
}

static void assert_ranks(void **state, const char *log, const char *expected)
{
	g_autoptr(ranking) found = read_log(state, log);
	g_autoptr(GString) seen = g_string_new(NULL);

	ptr_array_each(const struct ranked_program, suspect, found->suspects)
		g_string_append_printf(seen, "%s ", syz_prog_call(suspect->prog, 0)->name);
	assert_string_equal(seen->str, expected);
}

#define PROGRAMS                                           \
	"3s ago: executing program 0 (id=7):\ngetpid()\n"  \
	"2s ago: executing program 1 (id=8):\nsync()\n"    \
	"1s ago: executing program 2 (id=9):\ngetuid()\n"  \
	"0s ago: executing program 3 (id=10):\ngetuid()\n" \
	"0s ago: executing program 3 (id=11):\ngetgid()\n"

static void test_the_report_ranks_the_programs(void **state)
{
	assert_ranks(state, PROGRAMS, "getgid getuid sync getpid ");
	assert_ranks(state, PROGRAMS REPORT("syz.0.7", "sync"), "getpid sync getgid getuid ");
	assert_ranks(state, PROGRAMS REPORT("syz-executor.0", "sync"),
		     "sync getpid getgid getuid ");
	assert_ranks(state, PROGRAMS REPORT("a", "read") "executing program 0:\npause()\n",
		     "getgid getuid sync getpid pause ");
}

static void assert_suspects_first(const char *path, const char *label)
{
	g_autoptr(GPtrArray) crashes = NULL;
	g_autoptr(ranking) found = NULL;

	assert_ok(crashes_find((char *[]){ (char *)path, NULL }, NULL, &crashes));
	assert_ok(ranking_read(crashes->pdata[0], &found));
	assert_string_equal(((struct ranked_program *)found->suspects->pdata[0])->label, label);
}

static void test_logs_that_other_tools_have_touched(void **state)
{
	assert_suspects_first("tests/data/reports/fuzzer-clean.log", "fuzzer-clean.log:6");
	assert_suspects_first("tests/data/reports/fuzzer-nbsp.log", "fuzzer-nbsp.log:6");
	assert_suspects_first("tests/data/reports/fuzzer-timestamps.log",
			      "fuzzer-timestamps.log:6");
}

static void test_a_program_that_hung_is_known_by_its_id(void **state)
{
	assert_suspects_first("tests/data/reports/hung-program.log", "hung-program.log:3");
}

static void test_compressed_files_keep_their_kind(void **state)
{
	static const char *const names[] = { "log0.xz", "log12.zst", "repro.log.bz2", "log0.gz" };
	enum crash_file_kind kind;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		assert_true(crash_file_kind_by_name(names[i], &kind));
		assert_int_equal(kind, CRASH_FILE_LOG);
	}
	assert_true(crash_file_has_extension("console.txt.xz"));
}

static void test_candidates(void **state)
{
	g_autoptr(ranking) found =
		read_log(state, "executing program 1:\nsync()\nexecuting program 0:\n"
				"r0 = dup(0x1)\nfsync(r0)\nclose(r0)\n" REPORT("a", "fsync"));
	g_autoptr(GHashTable) sightings = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) candidates = candidates_make(found, sightings);
	static const char *const expected[][2] = {
		{ "log0:3", "r0 = dup(0x1)\nfsync(r0)\nclose(r0)\n" },
		{ "log0:3 with its calls async", "r0 = dup(0x1)\nfsync(r0) (async)\nclose(r0)\n" },
		{ "log0:3 with calls doubled",
		  "r0 = dup(0x1)\nfsync(r0) (async)\nfsync(r0)\nclose(r0)\n" },
		{ "log0:3 beside log0:1", "close(r0)\n# next process\nsync()\n" },
		{ "log0:3 beside itself", "# next process\n" },
		{ "log0:1", "sync()\n" },
		{ "log0:1 with calls doubled", "sync() (async)\nsync()\n" },
		{ "log0:1 beside itself", "sync()\n# next process\nsync()\n" },
	};

	assert_int_equal(candidates->len, G_N_ELEMENTS(expected));
	for (unsigned i = 0; i < candidates->len; i++) {
		const struct candidate *candidate = candidates->pdata[i];
		g_autofree char *text = syz_prog_print(candidate->prog);

		assert_string_equal(candidate->label, expected[i][0]);
		assert_contains(text, expected[i][1]);
	}
}

static enum likeness compare(const struct ranking *found, const char *log)
{
	g_autoptr(run) ours = run_new();

	report_parse(log, strlen(log), &ours->report);
	ours->title = g_strdup(ours->report->title);
	return ranking_compare(found, NULL, ours);
}

static void test_likeness(void **state)
{
	g_autoptr(ranking) found = read_log(state, REPORT("a", "read"));

	assert_int_equal(
		compare(found, "BUG: KASAN: null-ptr-deref in box_peek+0x1/0x2\nRead of size 8\n"),
		LIKENESS_TITLE);
	assert_int_equal(compare(found, "kernel BUG at a.c:1!\nCall Trace:\n box_ioctl+0x1/0x2\n"),
			 LIKENESS_STACKS);
	assert_int_equal(compare(found,
				 "kernel BUG at a.c:1!\nCall Trace:\n box_peek a.c:1 [inline]\n"
				 " __x64_sys_read+0x1/0x2\n"),
			 LIKENESS_STACKS);
	assert_int_equal(compare(found, "kernel BUG at a.c:1!\nCall Trace:\n other+0x1/0x2\n"
					" __x64_sys_read+0x1/0x2\n"),
			 LIKENESS_NONE);
}

/** With @preemptions below 0 the crash is not reproduced. */
static void put_result(void **state, const char *out, const char *name, const char *title,
		       const char *race, int preemptions)
{
	g_autofree char *folder = g_build_filename(out, RESULTS_FOLDER, name, NULL);
	g_autofree char *dir = path_of(state, folder);
	g_autofree char *file = g_build_filename(dir, FINDING_JSON, NULL);
	const struct finding found = { (char *)title, (char *[]){ NULL },
				       (char *[]){ (char *)race, NULL }, preemptions };
	g_autoptr(json_t) json = finding_json(&found);
	g_autoptr(result) saved = result_new();

	saved->name = g_strdup(name);
	saved->path = g_strdup(name);
	saved->kernel = g_strdup("0123");
	saved->title = g_strdup(title);
	result_attempt(saved, "log0:1")->runs = 7;
	result_finish(saved, preemptions < 0 ? RESULT_NOT_REPRODUCED : RESULT_REPRODUCED, NULL);
	assert_ok(result_save(saved, dir));
	if (preemptions >= 0)
		assert_ok(json_save(file, json));
}

/** @expected has each group's kind, as a number, and its crashes. */
static struct summary *assert_groups(void **state, const char *out, const char *expected)
{
	g_autofree char *dir = path_of(state, out);
	g_autoptr(GString) seen = g_string_new(NULL);
	struct summary *all;

	assert_ok(summary_write(dir, &all));
	ptr_array_each(const struct group, group, all->groups) {
		g_string_append_printf(seen, "%d:", group->kind);
		ptr_array_each(const struct member, member, group->members)
			g_string_append(seen, member->result->name);
		g_string_append_c(seen, ' ');
	}
	assert_string_equal(seen->str, expected);
	return all;
}

static void test_races_group_and_titles_do_not(void **state)
{
	put_result(state, "out", "a", "title 1", "race 1", 1);
	put_result(state, "out", "b", "title 2", "race 1", 2);
	put_result(state, "out", "c", "title 1", "race 2", 1);
	put_result(state, "out", "d", "title 1", NULL, 0);
	put_result(state, "out", "e", "title 1", NULL, 0);
	put_result(state, "out", "f", "<script>\033[2J", NULL, -1);
	put(state, "out/results/g/result.json", "{");

	g_autoptr(summary) all = assert_groups(state, "out", "0:ab 0:c 1:de 2:f 4:g ");
	g_autofree char *page = summary_html(all);

	assert_contains(page, "&lt;script&gt;\\x1b[2J");
	assert_null(strstr(page, "<script"));
	assert_contains(page, "log0:1: 7 runs");
}

static void test_assertions_group_only_by_race(void **state)
{
	put_result(state, "out", "a", RUN_ABORT_TITLE, "race 1", 1);
	put_result(state, "out", "b", RUN_ABORT_TITLE, "race 1", 1);
	put_result(state, "out", "c", RUN_ABORT_TITLE, NULL, 1);
	put_result(state, "out", "d", RUN_ABORT_TITLE, NULL, 0);
	put_result(state, "out", "e", RUN_ABORT_TITLE, NULL, 0);
	summary_free(assert_groups(state, "out", "0:ab 0:c 1:d 1:e "));
}

static void test_a_lesser_race_needs_the_title_too(void **state)
{
	char *none[] = { NULL };
	const struct finding a = { "title 1", none, (char *[]){ "race 1", "edge", NULL }, 1 };
	const struct finding b = { "title 1", none, (char *[]){ "race 2", "edge", NULL }, 1 };
	const struct finding c = { "title 2", none, (char *[]){ "race 3", "edge", NULL }, 1 };
	const struct finding d = { "title 2", none, (char *[]){ "edge", NULL }, 1 };

	assert_true(finding_same(&a, &b));
	assert_false(finding_same(&a, &c));
	assert_true(finding_same(&a, &d) && finding_same(&d, &a));
}

static void test_merge_keeps_the_better_result(void **state)
{
	g_autofree char *one = path_of(state, "one"), *two = path_of(state, "two");
	g_autofree char *out = path_of(state, "out");

	put_result(state, "one", "a", "title 1", "race 1", 1);
	put_result(state, "one", "b", "title 2", NULL, -1);
	put_result(state, "two", "a", "title 1", NULL, -1);
	put_result(state, "two", "b", "title 2", "race 1", 1);
	assert_ok(triage_merge((char *[]){ one, two, NULL }, out));
	summary_free(assert_groups(state, "out", "0:ab "));
	assert_fails(triage_merge((char *[]){ "tests", NULL }, out), "not an output folder");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)
	const struct CMUnitTest tests[] = {
		TEST(test_easy_crashes_come_first),
		TEST(test_loose_files),
		TEST(test_numbers_tell_crashes_apart),
		TEST(test_a_folder_for_each_bug),
		TEST(test_a_long_console_joins_its_reproducer),
		TEST(test_a_report_that_looks_like_a_program),
		TEST(test_the_report_ranks_the_programs),
		TEST(test_logs_that_other_tools_have_touched),
		TEST(test_a_program_that_hung_is_known_by_its_id),
		TEST(test_compressed_files_keep_their_kind),
		TEST(test_candidates),
		TEST(test_likeness),
		TEST(test_races_group_and_titles_do_not),
		TEST(test_assertions_group_only_by_race),
		TEST(test_a_lesser_race_needs_the_title_too),
		TEST(test_merge_keeps_the_better_result),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
