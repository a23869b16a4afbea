// SPDX-License-Identifier: GPL-2.0-or-later
// F_GETOWN reads the pid of a dead owner, whose last reference F_SETOWN drops.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static int fd;

static void *get(void *unused)
{
	syscall(SYS_fcntl, fd, F_GETOWN);
	return NULL;
}

static void *clear(void *unused)
{
	fcntl(fd, F_SETOWN, 0);
	return NULL;
}

int main(void)
{
	pthread_t first, second;
	pid_t child = fork();

	if (!child)
		_exit(0);
	fd = eventfd(0, 0);
	if (child < 0 || fcntl(fd, F_SETOWN, child) || wait(NULL) != child)
		err(2, "the owner");
	usleep(100000); // the task's own reference goes after a grace period
	if ((errno = pthread_create(&first, NULL, get, NULL)) ||
	    (errno = pthread_create(&second, NULL, clear, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
