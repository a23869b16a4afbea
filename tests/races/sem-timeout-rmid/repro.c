// SPDX-License-Identifier: GPL-2.0-or-later
// A semtimedop() times out as its set is removed. It reads its status, is preempted before it
// enters the RCU read section, and then locks a set that has been freed.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/sem.h>
#include <time.h>

static int set;

static void *wait_briefly(void *unused)
{
	semtimedop(set, &(struct sembuf){ .sem_op = -1 }, 1,
		   &(struct timespec){ .tv_nsec = 5000000 });
	return NULL;
}

static void *remove_set(void *unused)
{
	usleep(10000);
	semctl(set, 0, IPC_RMID);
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
	set = semget(IPC_PRIVATE, 1, 0600);
	if (set < 0)
		err(2, "semget");

	pthread_t first = start(wait_briefly);
	pthread_t second = start(remove_set);

	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
