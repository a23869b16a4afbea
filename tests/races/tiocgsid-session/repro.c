// SPDX-License-Identifier: GPL-2.0-or-later
// TIOCGSID checks that the tty has a session, and reads it again after TIOCNOTTY has taken it away.
#define _GNU_SOURCE
#include <assert.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <unistd.h>
#include <sys/ioctl.h>

static int master, slave;

static void *get(void *unused)
{
	pid_t session;

	assert(ioctl(master, TIOCGSID, &session) || session);
	return NULL;
}

static void *detach(void *unused)
{
	if (ioctl(slave, TIOCNOTTY))
		err(2, "TIOCNOTTY");
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	signal(SIGHUP, SIG_IGN);
	if (getsid(0) != getpid() && setsid() < 0)
		err(2, "setsid");
	if (openpty(&master, &slave, NULL, NULL, NULL) || ioctl(slave, TIOCSCTTY, 0))
		err(2, "the controlling tty");
	if ((errno = pthread_create(&first, NULL, get, NULL)) ||
	    (errno = pthread_create(&second, NULL, detach, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
