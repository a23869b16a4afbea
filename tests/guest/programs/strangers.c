// SPDX-License-Identifier: GPL-2.0-or-later
// Two threads whose calls touch nothing in common.
#include <pthread.h>
#include <unistd.h>

static void *ask(void *unused)
{
	getuid();
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	pthread_create(&first, NULL, ask, NULL);
	pthread_create(&second, NULL, ask, NULL);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
