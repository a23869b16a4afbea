// SPDX-License-Identifier: GPL-2.0-or-later
// msgrcv() goes to sleep on a queue that has just been removed. The queue is then freed under it.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/msg.h>

static int queue;

static void *receive(void *unused)
{
	long message[2];

	msgrcv(queue, message, sizeof(long), 0, 0);
	return NULL;
}

static void *remove_queue(void *unused)
{
	msgctl(queue, IPC_RMID, NULL);
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	queue = msgget(IPC_PRIVATE, 0600);
	if (queue < 0)
		err(2, "msgget");
	if ((errno = pthread_create(&first, NULL, receive, NULL)) ||
	    (errno = pthread_create(&second, NULL, remove_queue, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
