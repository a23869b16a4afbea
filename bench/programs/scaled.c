// SPDX-License-Identifier: GPL-2.0-or-later
// A load whose size is given: `scaled THREADS DESCRIPTORS`. Each thread polls one eventfd that
// many times over in a single call, and then writes to it.
#include <err.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#define MAX_THREADS 100
#define MAX_DESCRIPTORS 1000

static int counter;
static long descriptors;

static void *work(void *unused)
{
	struct pollfd fds[MAX_DESCRIPTORS];

	for (long i = 0; i < descriptors; i++)
		fds[i] = (struct pollfd){ .fd = counter, .events = POLLOUT };
	poll(fds, descriptors, 0);
	eventfd_write(counter, 1);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;

	descriptors = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	if (count < 1 || count > MAX_THREADS || descriptors < 1 || descriptors > MAX_DESCRIPTORS)
		errx(2, "usage: scaled THREADS DESCRIPTORS");
	counter = eventfd(0, 0);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, work, NULL))
			errx(2, "pthread_create");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
