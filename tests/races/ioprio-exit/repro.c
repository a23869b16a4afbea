// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2016-7911. ioprio_get() on another process loads its io_context and then reads from it.
// If that process exits in between, the context has been freed.
#include <err.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/ioprio.h>

int main(void)
{
	int status;
	pid_t child = fork();

	if (child < 0)
		err(2, "fork");
	if (!child) {
		// Gives the child an io_context, which exit() frees.
		if (syscall(SYS_ioprio_set, IOPRIO_WHO_PROCESS, 0,
			    IOPRIO_PRIO_VALUE(IOPRIO_CLASS_BE, 7)))
			err(2, "ioprio_set");
		_exit(0);
	}
	if (syscall(SYS_ioprio_get, IOPRIO_WHO_PROCESS, child) < 0)
		err(2, "ioprio_get");
	if (waitpid(child, &status, 0) != child)
		err(2, "waitpid");
	return status ? 2 : 0;
}
