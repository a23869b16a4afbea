// SPDX-License-Identifier: GPL-2.0-or-later
// Fixed in 2016 by "locks: fix unlock when fcntl_setlk races with a close". When F_SETLK finds
// that its descriptor was closed meanwhile, it takes the lock back, but works out the range anew.
// If a third thread has made the file longer, a SEEK_END range has moved, and part of the lock
// outlives the close. The program aborts when it finds such a lock.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int fd, other;

static void *lock_tail(void *unused)
{
	struct flock tail = { .l_type = F_WRLCK, .l_whence = SEEK_END };

	if (fcntl(fd, F_SETLK, &tail) && errno != EBADF)
		err(2, "F_SETLK");
	return NULL;
}

static void *close_file(void *unused)
{
	if (close(fd))
		err(2, "close");
	return NULL;
}

static void *append(void *unused)
{
	if (write(other, "record\n", 7) != 7)
		err(2, "write");
	return NULL;
}

int main(void)
{
	void *(*work[])(void *) = { append, close_file, lock_tail };
	struct flock all = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	pthread_t threads[3];

	fd = open("log", O_RDWR | O_CREAT | O_TRUNC, 0600);
	other = open("log", O_RDWR | O_APPEND);
	if (fd < 0 || other < 0 || unlink("log"))
		err(2, "log");
	for (int i = 0; i < 3; i++) {
		errno = pthread_create(&threads[i], NULL, work[i], NULL);
		if (errno)
			err(2, "pthread_create");
	}
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);

	// An OFD query sees this process's own POSIX locks too.
	if (fcntl(other, F_OFD_GETLK, &all))
		err(2, "F_OFD_GETLK");
	if (all.l_type != F_UNLCK) {
		warnx("a lock on %ld bytes at %ld outlived close()", all.l_len, all.l_start);
		abort();
	}
	return 0;
}
