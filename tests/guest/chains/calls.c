// SPDX-License-Identifier: GPL-2.0-or-later
// Each argument is a thread, and each of its digits is a command of /dev/chains, counted from 0.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>

#include "driver/chains.h"

#define MAX_THREADS 4

static int device;

static void *call(void *digits)
{
	for (const char *digit = digits; *digit; digit++)
		ioctl(device, CHAINS_BUSY_READ + *digit - '0', 0);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];

	device = open("/dev/chains", O_RDWR);
	if (device < 0 || argc > MAX_THREADS + 1)
		err(2, "/dev/chains");
	for (int i = 1; i < argc; i++) {
		errno = pthread_create(&threads[i - 1], NULL, call, argv[i]);
		if (errno)
			err(2, "pthread_create");
	}
	for (int i = 1; i < argc; i++)
		pthread_join(threads[i - 1], NULL);
	return 0;
}
