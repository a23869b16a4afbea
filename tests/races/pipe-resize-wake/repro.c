// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2023-52672. A writer waits on a full pipe while another thread enlarges it. The wake-up comes
// before the new limit, so the writer may look, find no room, and sleep for ever.
// The program aborts then. With any argument it just hangs, as the bug's victims did.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <time.h>

static int ends[2];
static char page[4096];

static void *write_more(void *unused)
{
	write(ends[1], page, sizeof(page));
	return NULL;
}

static void *enlarge(void *unused)
{
	fcntl(ends[1], F_SETPIPE_SZ, 4 * sizeof(page));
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

int main(int argc, char **argv)
{
	struct timespec limit;

	if (pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, sizeof(page)) < 0 ||
	    write(ends[1], page, sizeof(page)) < 0)
		err(2, "pipe");

	pthread_t writer = start(write_more);

	pthread_join(start(enlarge), NULL);
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += 10;
	if (pthread_timedjoin_np(writer, NULL, argc > 1 ? NULL : &limit))
		abort();
	return 0;
}
