// SPDX-License-Identifier: GPL-2.0-or-later
// A fault on shared memory waits for a hole punch with its lock dropped. The puncher then unmaps
// the memory, and the fault wakes to lock an inode that has been freed.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

static volatile char *map;
static sigjmp_buf gone;

static void unmapped(int signal)
{
	siglongjmp(gone, 1);
}

static void *punch_and_unmap(void *unused)
{
	madvise((void *)map, 4096, MADV_REMOVE);
	munmap((void *)map, 4096);
	return NULL;
}

static void *touch(void *unused)
{
	if (!sigsetjmp(gone, 0))
		map[0] = 1;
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
	signal(SIGSEGV, unmapped);
	map = mmap((void *)0x30000000, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		   0);
	if (map == MAP_FAILED)
		err(2, "mmap");

	pthread_t first = start(punch_and_unmap);
	pthread_t second = start(touch);

	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
