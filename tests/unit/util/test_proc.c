// SPDX-License-Identifier: GPL-2.0-or-later
#include "unit.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/proc.h"

static void captures_more_than_a_pipe_holds(void **state)
{
	g_autofree char *input = g_strnfill(1 << 20, 'x');
	const struct proc_opts opts = {
		.argv = STRV("sh", "-c", "cat; echo \"$WORD\" >&2; exit 3"),
		.env = STRV("WORD=a b=c"),
		.input = input,
		.input_len = strlen(input),
	};
	g_auto(proc_result) result = { 0 };

	assert_ok(proc_run(&opts, &result));
	assert_int_equal(result.status, 3);
	assert_true(streq(result.out->str, input));
	assert_string_equal(result.err->str, "a b=c\n");
	assert_fails(proc_output(&opts, NULL), "status 3:\na b=c");
}

static void add_line(void *context, const char *line)
{
	g_string_append_printf(context, "[%s]", line);
}

static void delivers_lines(void **state)
{
	g_autoptr(GString) seen = g_string_new(NULL);
	const struct proc_opts opts = {
		.argv = STRV("printf", "a\\n\\nb"),
		.on_line = add_line,
		.context = seen,
	};

	assert_ok(proc_output(&opts, NULL));
	assert_string_equal(seen->str, "[a][][b]");
}

static void says_why_it_cannot_run(void **state)
{
	const struct proc_opts missing = { .argv = STRV("no-such-tool"), .package = "its-package" };
	const struct proc_opts nowhere = { .argv = STRV("true"), .cwd = "/no/such/folder" };
	const struct proc_opts slow = { .argv = STRV("sleep", "600"), .timeout_ms = 1 };

	assert_fails(proc_output(&missing, NULL),
		     "no-such-tool is missing\nhint: install the package its-package");
	assert_fails(proc_output(&nowhere, NULL), "/no/such/folder: No such file");
	assert_fails(proc_output(&slow, NULL), "did not end");
}

// A grandchild holds the pipe, so its end of file shows that the whole tree has gone.
static void a_tree_dies_with_its_starter(void **state)
{
	int ends[2];
	char byte;

	assert_int_equal(pipe(ends), 0);

	pid_t starter = fork();

	if (starter == 0) {
		const struct proc_opts opts = {
			.argv = STRV("sh", "-c", "sleep 600 & echo >&7; wait"),
			.fds = &(struct proc_fd){ ends[1], 7 },
			.n_fds = 1,
			.tree = true,
		};

		_exit(proc_output(&opts, NULL) != NULL);
	}
	close(ends[1]);
	assert_int_equal(read(ends[0], &byte, 1), 1);
	kill(starter, SIGKILL);
	waitpid(starter, NULL, 0);
	assert_int_equal(poll(&(struct pollfd){ ends[0], POLLIN }, 1, 60000), 1);
	assert_int_equal(read(ends[0], &byte, 1), 0);
	close(ends[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(captures_more_than_a_pipe_holds),
		cmocka_unit_test(delivers_lines),
		cmocka_unit_test(says_why_it_cannot_run),
		cmocka_unit_test(a_tree_dies_with_its_starter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
