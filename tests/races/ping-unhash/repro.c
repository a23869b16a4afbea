// SPDX-License-Identifier: GPL-2.0-or-later
// Two threads disconnect one ping socket, and both take it out of the hash table.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>
#include <netinet/in.h>

static int sock;
static const struct sockaddr nowhere = { AF_UNSPEC };

static void *disconnect(void *unused)
{
	(void)!connect(sock, &nowhere, sizeof(nowhere));
	return NULL;
}

static void *disconnect_too(void *unused)
{
	(void)!connect(sock, &nowhere, sizeof(nowhere));
	return NULL;
}

int main(void)
{
	pthread_t first, second;
	const struct sockaddr_in any = { AF_INET };

	if (write(open("/proc/sys/net/ipv4/ping_group_range", O_WRONLY), "0 0", 3) < 0)
		err(2, "ping_group_range");
	sock = socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP);
	if (bind(sock, (void *)&any, sizeof(any)))
		err(2, "bind");
	if ((errno = pthread_create(&first, NULL, disconnect, NULL)) ||
	    (errno = pthread_create(&second, NULL, disconnect_too, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
