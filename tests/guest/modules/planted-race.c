// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: planted-race BUG [fixed]. Runs the two sides of one of planted/'s bugs in two threads.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>

#include "planted/planted.h"

#define NAME(bug) #bug,

static const char *const names[] = { PLANTED_BUGS(NAME) NULL };
static int device, bug;
static unsigned long fixed;

static void *take_step(void *step)
{
	if (ioctl(device, PLANTED_REQUEST(bug, (intptr_t)step), fixed))
		err(2, "ioctl");
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	while (argc > 1 && names[bug] && strcmp(names[bug], argv[1]) != 0)
		bug++;
	if (argc < 2 || !names[bug])
		errx(2, "no such bug");
	fixed = argc > 2;
	device = open("/dev/planted", O_RDWR);
	if (device < 0)
		err(2, "/dev/planted");
	take_step((void *)PLANTED_SET_UP);
	for (intptr_t i = 0; i < 2; i++) {
		errno = pthread_create(&threads[i], NULL, take_step, (void *)(PLANTED_FIRST + i));
		if (errno)
			err(2, "pthread_create");
	}
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	take_step((void *)PLANTED_TEAR_DOWN);
	return 0;
}
