// SPDX-License-Identifier: GPL-2.0-or-later
// Fixed by commit ad910e36da4c. pipe_poll() finds the pipe empty before it joins the wait queue.
// A write in between wakes nobody, so poll() sleeps for ever although there is data to read.
// The child waits for an answer, as the client of a server would, so no hang-up ends the sleep.
// An alarm turns the hang into an abort.
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void timed_out(int sig)
{
	static const char text[] = "poll() missed the wake-up\n";

	write(2, text, sizeof(text) - 1);
	abort();
}

int main(void)
{
	int request[2], answer[2], status;
	char byte = 'x';

	if (pipe(request) || pipe(answer))
		err(2, "pipe");

	pid_t child = fork();

	if (child < 0)
		err(2, "fork");
	if (!child) {
		close(answer[1]);
		if (write(request[1], &byte, 1) != 1)
			err(2, "write");
		read(answer[0], &byte, 1);
		_exit(0);
	}

	struct pollfd readable = { .fd = request[0], .events = POLLIN };

	signal(SIGALRM, timed_out);
	alarm(5);
	if (poll(&readable, 1, -1) != 1)
		err(2, "poll");
	alarm(0);
	if (read(request[0], &byte, 1) != 1 || write(answer[1], &byte, 1) != 1)
		err(2, "answer");
	if (waitpid(child, &status, 0) != child)
		err(2, "waitpid");
	return status ? 2 : 0;
}
