// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/proc.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/file.h"
#include "util/interrupt.h"

#define MAX_FDS 32
#define SPAWN_FLAGS (G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES)
#define NO_OUTPUT (G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL)
#define POLL_MS 100 // bounds the wait when a signal lands just before poll()

struct proc {
	pid_t pid, parent;
	pid_t guard; // leads the child's group when the child starts a tree, or 0
	int guard_pipe;
	int output[2]; // for proc_run(): our ends of its stdout and stderr
	bool foreground, merge_stderr, ended;
	int status;
};

struct sr_error *proc_require(const char *program, const char *package)
{
	g_autofree char *path = g_find_program_in_path(program);

	if (path)
		return NULL;
	return sr_error_new(SR_ERR_SYSTEM, "the tool %s is missing\nhint: %s%s", program,
			    package ? "install the package " : "run 'sect-replay doctor'",
			    package ?: "");
}

static char **make_environment(const struct proc_opts *opts)
{
	char **env = opts->clear_env ? NULL : g_get_environ();

	env = g_environ_setenv(env, "PATH", g_getenv("PATH") ?: "/usr/bin:/bin", TRUE);
	for (const char *const *entry = opts->env; entry && *entry; entry++) {
		g_auto(GStrv) pair = g_strsplit(*entry, "=", 2);

		env = pair[1] ? g_environ_setenv(env, pair[0], pair[1], TRUE)
			      : g_environ_unsetenv(env, pair[0]);
	}
	return env;
}

static void lead_new_group(void *unused)
{
	setpgid(0, 0);
}

// PR_SET_PDEATHSIG reaches only one process. The guard is a shell that waits for the end of a pipe
// which only we hold, and then kills its whole process group.
static bool start_guard(struct proc *proc, GError **error)
{
	return g_spawn_async_with_pipes_and_fds(
		NULL, STRV("/bin/sh", "-c", "read line; kill -KILL 0"), STRV(NULL),
		SPAWN_FLAGS | NO_OUTPUT, lead_new_group, NULL, -1, -1, -1, NULL, NULL, 0,
		&proc->guard, &proc->guard_pipe, NULL, NULL, error);
}

/** Runs in the child, between fork() and exec(). */
static void set_up_child(void *data)
{
	const struct proc *proc = data;
	sigset_t none;

	if (!proc->foreground)
		setpgid(0, proc->guard);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != proc->parent)
		_exit(127);
	signal(SIGPIPE, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (proc->merge_stderr)
		dup2(STDOUT_FILENO, STDERR_FILENO);
}

/** With an @input other than -1, that is the child's stdin, and its output goes to pipes. */
static struct sr_error *spawn(const struct proc_opts *opts, int input, struct proc **ret)
{
	g_autofree char *path = g_find_program_in_path(opts->argv[0]);

	if (!path)
		return proc_require(opts->argv[0], opts->package);

	g_auto(GStrv) env = make_environment(opts);
	g_autoptr(proc) child = g_new(struct proc, 1);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autoptr(GError) error = NULL;
	GSpawnFlags flags = SPAWN_FLAGS | G_SPAWN_FILE_AND_ARGV_ZERO;
	int standard[3] = { input, -1, -1 }, from[MAX_FDS], to[MAX_FDS];
	bool piped = input >= 0;
	size_t n = 0;

	*child = (struct proc){ .parent = getpid(),
				.guard_pipe = -1,
				.output = { -1, -1 },
				.foreground = opts->foreground,
				.merge_stderr = opts->merge_stderr };
	assert(opts->n_fds <= MAX_FDS);
	if (opts->cwd && access(opts->cwd, X_OK))
		return sr_error_errno("cannot run %s in %s", opts->argv[0], opts->cwd);
	for (const struct proc_fd *fd = opts->fds; fd && fd < opts->fds + opts->n_fds; fd++) {
		if (fd->to <= STDERR_FILENO) {
			standard[fd->to] = fd->from;
		} else {
			from[n] = fd->from;
			to[n++] = fd->to;
		}
	}
	if (opts->foreground)
		flags |= G_SPAWN_CHILD_INHERITS_STDIN;
	else if (!piped)
		flags |= (standard[1] < 0 ? G_SPAWN_STDOUT_TO_DEV_NULL : 0) |
			 (standard[2] < 0 ? G_SPAWN_STDERR_TO_DEV_NULL : 0);
	g_strv_builder_add(words, path);
	g_strv_builder_addv(words, (const char **)opts->argv);

	g_auto(GStrv) argv = g_strv_builder_end(words);

	if ((opts->tree && !opts->foreground && !start_guard(child, &error)) ||
	    !g_spawn_async_with_pipes_and_fds(opts->cwd, (const char *const *)argv,
					      (const char *const *)env, flags, set_up_child, child,
					      standard[0], standard[1], standard[2], from, to, n,
					      &child->pid, NULL, piped ? &child->output[0] : NULL,
					      piped ? &child->output[1] : NULL, &error))
		return sr_error_new(SR_ERR_SYSTEM, "cannot run %s: %s", opts->argv[0],
				    error->message);
	*ret = g_steal_pointer(&child);
	return NULL;
}

struct sr_error *proc_spawn(const struct proc_opts *opts, struct proc **ret)
{
	return spawn(opts, -1, ret);
}

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void reap(pid_t pid)
{
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		;
}

void proc_destroy(struct proc *proc)
{
	if (!proc)
		return;
	if (proc->guard)
		kill(-proc->guard, SIGKILL);
	if (proc->pid > 0) {
		// The child is reaped only here, so its id cannot have passed to another process.
		if (!proc->foreground)
			kill(-proc->pid, SIGKILL);
		kill(proc->pid, SIGKILL);
		reap(proc->pid);
	}
	if (proc->guard)
		reap(proc->guard);
	close_fd(&proc->guard_pipe);
	close_fd(&proc->output[0]);
	close_fd(&proc->output[1]);
	g_free(proc);
}

pid_t proc_pid(const struct proc *proc)
{
	return proc->pid;
}

static bool check_ended(struct proc *proc, int flags, int *status)
{
	siginfo_t info = { 0 };

	if (!proc->ended && waitid(P_PID, proc->pid, &info, WEXITED | WNOWAIT | flags) == 0 &&
	    info.si_pid) {
		proc->ended = true;
		proc->status = info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
	}
	if (proc->ended && status)
		*status = proc->status;
	return proc->ended;
}

bool proc_ended(struct proc *proc, int *status)
{
	return check_ended(proc, WNOHANG, status);
}

struct sr_error *proc_wait(struct proc *proc, int *status)
{
	for (;;) {
		SR_TRY(interrupt_check());
		if (check_ended(proc, 0, status))
			return NULL;
		if (errno != EINTR)
			return sr_error_errno("cannot wait for process %d", proc->pid);
	}
}

void proc_result_clear(struct proc_result *result)
{
	if (result->out)
		g_string_free(result->out, TRUE);
	if (result->err)
		g_string_free(result->err, TRUE);
	*result = (struct proc_result){ 0 };
}

static void drain(const struct pollfd *polled, int *fd, GString *text)
{
	if (!polled->revents)
		return;

	char block[65536];
	ssize_t n = read(*fd, block, sizeof(block));

	if (n > 0)
		g_string_append_len(text, block, n);
	else if (n == 0 || errno != EINTR)
		close_fd(fd);
}

static void deliver_lines(const struct proc_opts *opts, GString *text, bool at_end)
{
	char *line = text->str, *end;

	if (at_end && text->len)
		line = g_string_append_c(text, '\n')->str;
	for (; (end = memchr(line, '\n', text->len - (line - text->str))); line = end + 1) {
		*end = '\0';
		opts->on_line(opts->context, line);
	}
	g_string_erase(text, 0, line - text->str);
}

struct sr_error *proc_run(const struct proc_opts *opts, struct proc_result *ret)
{
	g_autoptr(proc) child = NULL;
	gint64 deadline_us = g_get_monotonic_time() + (gint64)opts->timeout_ms * 1000;

	*ret = (struct proc_result){ .out = g_string_new(NULL), .err = g_string_new(NULL) };

	// The input is a file, which cannot fill up or raise SIGPIPE as a pipe would.
	int input = file_in_memory(opts->input, opts->input_len);

	if (input < 0)
		return sr_error_errno("cannot connect to %s", opts->argv[0]);

	struct sr_error *err = spawn(opts, input, &child);

	close(input);
	SR_TRY(err);
	for (;;) {
		struct pollfd polled[] = { { child->output[0], POLLIN },
					   { child->output[1], POLLIN } };
		bool ended = proc_ended(child, &ret->status);
		bool open = child->output[0] >= 0 || child->output[1] >= 0;

		SR_TRY(interrupt_check());
		// What it left running may hold the pipes open: its own end is what counts.
		if (poll(polled, 2, ended ? 0 : open ? POLL_MS : 1) == 0 && ended)
			break;
		if (!ended && opts->timeout_ms && g_get_monotonic_time() > deadline_us)
			return sr_error_new(SR_ERR_SYSTEM, "%s did not end within %u ms",
					    opts->argv[0], opts->timeout_ms);
		drain(&polled[0], &child->output[0], ret->out);
		drain(&polled[1], &child->output[1], ret->err);
		if (opts->on_line)
			deliver_lines(opts, ret->out, false);
	}
	if (opts->on_line)
		deliver_lines(opts, ret->out, true);
	return NULL;
}

struct sr_error *proc_output(const struct proc_opts *opts, char **ret)
{
	g_auto(proc_result) result = { 0 };

	SR_TRY(proc_run(opts, &result));
	if (result.status) {
		const char *said = g_strchomp((result.err->len ? result.err : result.out)->str);

		return sr_error_new(SR_ERR_SYSTEM, "%s failed with status %d%s%s", opts->argv[0],
				    result.status, *said ? ":\n" : "", said);
	}
	if (ret)
		*ret = g_string_free(g_steal_pointer(&result.out), FALSE);
	return NULL;
}
