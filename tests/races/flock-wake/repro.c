// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2019-19769. A signal ends the wait for a file lock just as the holder lets go. The waiter
// sees that it is no longer blocked and frees its request, which the holder then wakes under a
// spinlock.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <signal.h>

static int held, wanted;
static pthread_t waiter;

static void ignore(int signal)
{
}

static void *wait_for_lock(void *unused)
{
	fcntl(wanted, F_OFD_SETLKW, &(struct flock){ .l_type = F_WRLCK });
	return NULL;
}

static void *unlock(void *unused)
{
	fcntl(held, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK });
	return NULL;
}

static void *interrupt(void *unused)
{
	pthread_kill(waiter, SIGUSR1);
	return NULL;
}

static pthread_t start(void *(*fn)(void *))
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, fn, NULL);
	if (errno)
		err(2, "pthread_create");
	return thread;
}

int main(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = ignore }, NULL);
	held = open("file", O_RDWR | O_CREAT, 0600);
	wanted = open("file", O_RDWR);
	if (fcntl(held, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }))
		err(2, "lock");
	waiter = start(wait_for_lock);
	usleep(5000);

	pthread_t first = start(interrupt);
	pthread_t second = start(unlock);

	pthread_join(first, NULL);
	pthread_join(second, NULL);
	pthread_join(waiter, NULL);
	return 0;
}
