// SPDX-License-Identifier: GPL-2.0-or-later
#include "sender.h"

#include <glob.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/isolate.h"
#include "container.h"

#define SENDER_ROOT 100000
#define POLL_MS 100 // longer than a syzkaller program waits for one call
#define STILL_POLLS 3
#define OUTPUT_BYTES 1024

static int to_init, output;

static bool task_is_busy(const char *path)
{
	FILE *file = fopen(path, "r");
	char line[128] = "";

	if (!file)
		return false;

	const char *name_end = fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;

	fclose(file);
	return name_end && name_end[1] && (name_end[2] == 'R' || name_end[2] == 'D');
}

static bool container_is_busy(void)
{
	bool busy = false;
	glob_t tasks;

	if (glob("/proc/[0-9]*/task/*/stat", GLOB_NOSORT, NULL, &tasks))
		return false;
	for (size_t i = 0; i < tasks.gl_pathc && !busy; i++)
		busy = strncmp(tasks.gl_pathv[i], "/proc/1/", strlen("/proc/1/")) != 0 &&
		       task_is_busy(tasks.gl_pathv[i]);
	globfree(&tasks);
	return busy;
}

static void print_output(void)
{
	char text[OUTPUT_BYTES + 1] = "";
	off_t size = lseek(output, 0, SEEK_END);

	if (pread(output, text, OUTPUT_BYTES, size > OUTPUT_BYTES ? size - OUTPUT_BYTES : 0) < 0)
		return;
	for (const char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		fputs(SECT_ISOLATE_OUTPUT, stdout);
		print_field(line);
		putchar('\n');
	}
}

static void check_end(int status)
{
	if (status)
		print_output();
	if (WIFSIGNALED(status))
		trouble("the sender was killed by signal %d", WTERMSIG(status));
	else if (WEXITSTATUS(status))
		trouble("the sender exited with status %d", WEXITSTATUS(status));
}

// Passes signals on, and leaves the sender stopped at its exit. Returns whether anything happened.
static bool serve(pid_t program, int options)
{
	unsigned long end;
	int status;

	if (waitpid(program, &status, options) != program)
		return false;
	if (!WIFSTOPPED(status))
		check_end(status);
	else if (status >> 16 != PTRACE_EVENT_EXIT)
		ptrace(PTRACE_CONT, program, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
	else if (ptrace(PTRACE_GETEVENTMSG, program, NULL, &end) == 0)
		check_end((int)end);
	return true;
}

static void supervise(pid_t program, int channel, void *context)
{
	int still = 0;

	ptrace(PTRACE_SETOPTIONS, program, NULL, PTRACE_O_TRACEEXIT | PTRACE_O_TRACEEXEC);
	channel_tell(channel);
	channel_await(channel);
	ptrace(PTRACE_CONT, program, NULL, NULL);
	for (int ms = 0; ms < SECT_ISOLATE_SENDER_MS && still < STILL_POLLS; ms += POLL_MS) {
		sleep_ms(POLL_MS);
		still = serve(program, WNOHANG) || container_is_busy() ? 0 : still + 1;
	}
	if (still < STILL_POLLS) {
		print_output();
		trouble("the sender neither exited nor blocked within %d ms",
			SECT_ISOLATE_SENDER_MS);
	}
	channel_tell(channel);
	while (serve(program, 0))
		;
}

void sender_load(char **args, int n_args)
{
	output = memfd_create("output", 0);
	if (output < 0)
		give_up("memfd_create");
	to_init = container_start(&(struct container){ SECT_ISOLATE_SENDER, SENDER_ROOT, args,
						       n_args, supervise, .output = output });
	channel_await(to_init);
}

void sender_run(void)
{
	channel_tell(to_init);
	channel_await(to_init);
}
