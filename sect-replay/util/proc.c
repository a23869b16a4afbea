// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/interrupt.h"

#define MAX_FDS 32
#define POLL_MS 100 // bounds the wait when a signal lands just before poll()

struct proc {
	pid_t pid;
	pid_t guard; // leads the child's group when the child starts a tree, or 0
	int guard_pipe;
	bool foreground, ended;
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

// PR_SET_PDEATHSIG reaches one process. The guard waits for the end of a pipe that only we hold,
// and then kills its whole group.
static struct sr_error *start_guard(struct proc *proc)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return sr_error_errno("cannot create a pipe");

	pid_t pid = fork();

	if (pid == 0) {
		char byte;

		setpgid(0, 0);
		dup2(ends[0], STDIN_FILENO);
		closefrom(STDOUT_FILENO);
		while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
			;
		kill(-getpid(), SIGKILL);
		_exit(0);
	}
	close(ends[0]);
	proc->guard_pipe = ends[1];
	if (pid < 0)
		return sr_error_errno("cannot start a process");
	proc->guard = pid;
	setpgid(pid, pid);
	return NULL;
}

// Leaves @report open, at a number that it returns, until the exec.
static int arrange_fds(const struct proc_opts *opts, int report)
{
	int above = 3, copies[MAX_FDS];

	for (size_t i = 0; i < opts->n_fds; i++)
		above = MAX(above, opts->fds[i].to + 1);
	report = fcntl(report, F_DUPFD_CLOEXEC, above);
	for (size_t i = 0; i < opts->n_fds; i++)
		copies[i] = fcntl(opts->fds[i].from, F_DUPFD_CLOEXEC, above);
	close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
	if (!opts->foreground) {
		int null = open("/dev/null", O_RDWR);

		for (int fd = 0; fd < 3; fd++)
			dup2(null, fd);
		if (null > 2)
			close(null);
	}
	for (size_t i = 0; i < opts->n_fds; i++)
		dup2(copies[i], opts->fds[i].to);
	return report;
}

static G_NORETURN void run_child(const struct proc_opts *opts, const char *path, char **env,
				 pid_t parent, pid_t group, int report)
{
	sigset_t none;

	if (!opts->foreground)
		setpgid(0, group);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(127);
	signal(SIGPIPE, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	report = arrange_fds(opts, report);
	if (!opts->cwd || chdir(opts->cwd) == 0)
		execve(path, (char *const *)opts->argv, env);

	int cause = errno;

	_exit(write(report, &cause, sizeof(cause)) < 0 ? 126 : 127);
}

struct sr_error *proc_spawn(const struct proc_opts *opts, struct proc **ret)
{
	g_autofree char *path = g_find_program_in_path(opts->argv[0]);
	if (!path)
		return proc_require(opts->argv[0], opts->package);

	g_auto(GStrv) env = make_environment(opts);
	g_autoptr(proc) child = g_new(struct proc, 1);
	pid_t parent = getpid();
	int report[2], cause = 0;

	assert(opts->n_fds <= MAX_FDS);
	*child = (struct proc){ .guard_pipe = -1, .foreground = opts->foreground };
	if (opts->tree && !opts->foreground)
		SR_TRY(start_guard(child));
	if (pipe2(report, O_CLOEXEC))
		return sr_error_errno("cannot create a pipe");
	child->pid = fork();
	if (child->pid == 0)
		run_child(opts, path, env, parent, child->guard, report[1]);
	if (child->pid < 0)
		cause = errno;
	close(report[1]);
	while (read(report[0], &cause, sizeof(cause)) < 0 && errno == EINTR)
		;
	close(report[0]);
	if (cause)
		return sr_error_new(SR_ERR_SYSTEM, "cannot run %s%s%s: %s", opts->argv[0],
				    opts->cwd ? " in " : "", opts->cwd ?: "", g_strerror(cause));
	*ret = g_steal_pointer(&child);
	return NULL;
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
	if (proc->guard_pipe >= 0)
		close(proc->guard_pipe);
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

/** The descriptors of one proc_run(): a file for stdin, and pipes for stdout and stderr. */
typedef struct plumbing {
	int in, out[2], err[2];
} plumbing;

static void close_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void plumbing_clear(struct plumbing *ends)
{
	close_fd(&ends->in);
	for (int i = 0; i < 2; i++) {
		close_fd(&ends->out[i]);
		close_fd(&ends->err[i]);
	}
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(plumbing, plumbing_clear)

static struct sr_error *spawn_piped(const struct proc_opts *opts, struct plumbing *ends,
				    struct proc **ret)
{
	// A file cannot fill up or raise SIGPIPE, as a pipe would.
	ends->in = memfd_create("stdin", MFD_CLOEXEC);
	if (ends->in < 0 || pipe2(ends->out, O_CLOEXEC) || pipe2(ends->err, O_CLOEXEC) ||
	    pwrite(ends->in, opts->input ?: "", opts->input_len, 0) != (ssize_t)opts->input_len)
		return sr_error_errno("cannot connect to %s", opts->argv[0]);

	struct proc_fd fds[MAX_FDS] = {
		{ ends->in, STDIN_FILENO },
		{ ends->out[1], STDOUT_FILENO },
		{ opts->merge_stderr ? ends->out[1] : ends->err[1], STDERR_FILENO },
	};
	struct proc_opts piped = *opts;

	assert(opts->n_fds + 3 <= MAX_FDS);
	for (size_t i = 0; i < opts->n_fds; i++)
		fds[i + 3] = opts->fds[i];
	piped.fds = fds;
	piped.n_fds += 3;
	SR_TRY(proc_spawn(&piped, ret));
	close_fd(&ends->out[1]);
	close_fd(&ends->err[1]);
	return NULL;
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
	g_auto(plumbing) ends = { -1, { -1, -1 }, { -1, -1 } };
	g_autoptr(proc) child = NULL;
	gint64 deadline_us = g_get_monotonic_time() + (gint64)opts->timeout_ms * 1000;

	*ret = (struct proc_result){ .out = g_string_new(NULL), .err = g_string_new(NULL) };
	SR_TRY(spawn_piped(opts, &ends, &child));
	for (;;) {
		struct pollfd polled[] = { { ends.out[0], POLLIN }, { ends.err[0], POLLIN } };
		bool ended = proc_ended(child, &ret->status);
		bool open = ends.out[0] >= 0 || ends.err[0] >= 0;

		SR_TRY(interrupt_check());
		// What it left running may hold the pipes open: its own end is what counts.
		if (poll(polled, 2, ended ? 0 : open ? POLL_MS : 1) == 0 && ended)
			break;
		if (!ended && opts->timeout_ms && g_get_monotonic_time() > deadline_us)
			return sr_error_new(SR_ERR_SYSTEM, "%s did not end within %u ms",
					    opts->argv[0], opts->timeout_ms);
		drain(&polled[0], &ends.out[0], ret->out);
		drain(&polled[1], &ends.err[0], ret->err);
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
