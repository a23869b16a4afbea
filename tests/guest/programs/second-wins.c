// SPDX-License-Identifier: GPL-2.0-or-later
// Two threads take one token. If the second gets it, the program exits with status 7 or, with an
// argument, sleeps for ever.
#include <pthread.h>
#include <stddef.h>
#include <unistd.h>
#include <sys/eventfd.h>

static int token;

static void *take(void *self)
{
	eventfd_t value;

	return eventfd_read(token, &value) ? NULL : self;
}

int main(int argc, char **argv)
{
	pthread_t first, second;
	void *taken;

	token = eventfd(1, EFD_NONBLOCK);
	pthread_create(&first, NULL, take, &first);
	pthread_create(&second, NULL, take, &second);
	pthread_join(first, NULL);
	pthread_join(second, &taken);
	if (taken && argc > 1)
		pause();
	return taken ? 7 : 0;
}
