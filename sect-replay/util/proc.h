// SPDX-License-Identifier: GPL-2.0-or-later
// Other programs, started without a shell. None outlives us, even after SIGKILL.
#pragma once

#include <sys/types.h>

#include "util/base.h"

/** A NULL-terminated list of strings, for @argv and @env. */
#define STRV(...) ((const char *const[]){ __VA_ARGS__, NULL })

/** Our descriptor @from becomes the child's @to, which may be 0, 1 or 2. */
struct proc_fd {
	int from, to;
};

struct proc_opts {
	const char *const *argv; // argv[0] is looked up in PATH
	const char *package; // the Debian package to name if the program is missing
	const char *cwd;
	const char *const *env; // "NAME=VALUE" sets a variable, and "NAME" unsets it
	bool clear_env; // start from nothing but PATH
	const struct proc_fd *fds; // no other descriptor is inherited
	size_t n_fds;
	// Share our stdin, stdout, stderr and process group, as gdb must. Otherwise those are
	// /dev/null, and the child has a group of its own that a terminal's Ctrl-C does not reach.
	bool foreground;
	bool tree; // it starts programs of its own, as make does: those die with us too

	// For proc_run() and proc_output() only:
	const void *input; // its stdin
	size_t input_len;
	unsigned timeout_ms; // then it is killed, and that is an error; 0 for no limit
	bool merge_stderr; // stderr goes where stdout does
	/** Gets each line of stdout, without its newline, and stdout is then not kept. */
	void (*on_line)(void *context, const char *line);
	void *context;
};

/** A running child. Destroying the handle kills the child and its group, and reaps it. */
typedef struct proc proc;
/** Returns once the program has been executed; a missing one is an error that says so. */
struct sr_error *proc_spawn(const struct proc_opts *opts, struct proc **ret);
void proc_destroy(struct proc *proc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(proc, proc_destroy)

pid_t proc_pid(const struct proc *proc);
/** Whether it has ended. @status (may be NULL) gets its exit code, or 128 + the fatal signal. */
bool proc_ended(struct proc *proc, int *status);
/** Wait for its end. Ctrl-C ends the wait with an error. */
struct sr_error *proc_wait(struct proc *proc, int *status);

typedef struct proc_result {
	int status; // as for proc_ended()
	GString *out, *err;
} proc_result;
void proc_result_clear(struct proc_result *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(proc_result, proc_result_clear)

/** Run to the end and capture the output. Any exit status is success; Ctrl-C is an error. */
struct sr_error *proc_run(const struct proc_opts *opts, struct proc_result *ret);
/** As proc_run(), but a status other than 0 is an error that quotes stderr. @ret may be NULL. */
struct sr_error *proc_output(const struct proc_opts *opts, char **ret);

/** Fail as proc_spawn() would if @program is not installed. */
struct sr_error *proc_require(const char *program, const char *package);
