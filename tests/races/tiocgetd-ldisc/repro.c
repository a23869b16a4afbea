// SPDX-License-Identifier: GPL-2.0-or-later
// TIOCGETD reads the number of a line discipline that TIOCSETD has just freed.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <linux/tty.h>

static int tty;

static void *get(void *unused)
{
	ioctl(tty, TIOCGETD, &(int){ 0 });
	return NULL;
}

static void *set(void *unused)
{
	if (ioctl(tty, TIOCSETD, &(int){ N_NULL }))
		err(2, "TIOCSETD");
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	tty = open("/dev/ptmx", O_RDWR | O_NOCTTY);
	if (tty < 0)
		err(2, "/dev/ptmx");
	if ((errno = pthread_create(&first, NULL, get, NULL)) ||
	    (errno = pthread_create(&second, NULL, set, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
