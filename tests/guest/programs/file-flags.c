// SPDX-License-Identifier: GPL-2.0-or-later
// A harmless data race: FIONBIO writes a file's flags under a lock that F_GETFL does not take.
#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

static int sock;

static void *set(void *unused)
{
	int on = 1;

	ioctl(sock, FIONBIO, &on);
	return NULL;
}

static void *get(void *unused)
{
	fcntl(sock, F_GETFL);
	return NULL;
}

int main(void)
{
	pthread_t setter, getter;

	sock = socket(AF_INET, SOCK_DGRAM, 0);
	if (sock < 0 || pthread_create(&setter, NULL, set, NULL) ||
	    pthread_create(&getter, NULL, get, NULL))
		return 2;
	pthread_join(setter, NULL);
	pthread_join(getter, NULL);
	return 0;
}
