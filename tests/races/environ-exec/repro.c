// SPDX-License-Identifier: GPL-2.0-or-later
// execve() sets env_start some time before env_end. A read of /proc/PID/environ in between takes
// the environment to have no end, and returns what lies after it.
#include <assert.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define VARIABLE "ONLY=this"

int main(int argc, char **argv)
{
	char path[64],
		text[sizeof(VARIABLE) + 8]; // a read past the stack's top would fail as a whole

	if (argc > 1)
		return 0;

	pid_t child = fork();

	if (child < 0)
		err(2, "fork");
	if (!child) {
		execle("/proc/self/exe", argv[0], "child", NULL, (char *[]){ VARIABLE, NULL });
		err(2, "execle");
	}
	snprintf(path, sizeof(path), "/proc/%d/environ", child);

	ssize_t size = read(open(path, O_RDONLY), text, sizeof(text));

	assert(size <= (ssize_t)sizeof(VARIABLE) || strcmp(text, VARIABLE));
	return waitpid(child, NULL, 0) == child ? 0 : 2;
}
