// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2017-7533. One thread writes to a watched file while another gives it a longer name. If
// the rename lands after inotify has sized its event and before it copies the name, the copy
// runs past the end of the event.
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

#define SHORT_NAME "a"
#define LONG_NAME "a-longer-name"

static int file;

static void *write_file(void *unused)
{
	if (write(file, "x", 1) < 0)
		err(2, "write");
	return NULL;
}

static void *rename_file(void *unused)
{
	if (rename(SHORT_NAME, LONG_NAME))
		err(2, "rename");
	return NULL;
}

static pthread_t start(void *(*fn)(void *), void *arg)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, fn, arg);
	if (errno)
		err(2, "pthread_create");
	return thread;
}

int main(void)
{
	int watcher = inotify_init1(0);

	if (watcher < 0)
		err(2, "inotify_init1");
	file = open(SHORT_NAME, O_WRONLY | O_CREAT, 0600);
	if (file < 0)
		err(2, "open");
	if (inotify_add_watch(watcher, ".", IN_MODIFY) < 0)
		err(2, "inotify_add_watch");

	pthread_t first = start(write_file, NULL);
	pthread_t second = start(rename_file, NULL);

	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
