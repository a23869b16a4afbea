// SPDX-License-Identifier: GPL-2.0-or-later
// One thread reads /dev/note while another writes to it. See tutorial-driver.md.
#include <assert.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

static int fd;

static void *reader(void *unused)
{
	char text[64];

	assert(pread(fd, text, sizeof(text), 0) == 3);
	return NULL;
}

static void *writer(void *unused)
{
	assert(pwrite(fd, "new", 3, 0) == 3);
	return NULL;
}

int main(void)
{
	pthread_t threads[2];

	fd = open("/dev/note", O_RDWR);
	if (fd < 0 || pwrite(fd, "old", 3, 0) != 3)
		return 2;
	pthread_create(&threads[0], NULL, reader, NULL);
	pthread_create(&threads[1], NULL, writer, NULL);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	return 0;
}
