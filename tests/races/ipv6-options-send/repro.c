// SPDX-License-Identifier: GPL-2.0-or-later
// A datagram is sent with IPv6 options that setsockopt() frees.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <netinet/in.h>

static int sock;
static const char padding[8] = { 0, 0, 1, 4 };

static void *send_datagram(void *unused)
{
	struct sockaddr_in6 to = { AF_INET6, htons(9), 0, IN6ADDR_LOOPBACK_INIT };

	sendto(sock, "x", 1, 0, (void *)&to, sizeof(to));
	return NULL;
}

static void *replace(void *unused)
{
	setsockopt(sock, IPPROTO_IPV6, IPV6_DSTOPTS, padding, sizeof(padding));
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	sock = socket(AF_INET6, SOCK_DGRAM, 0);
	if (setsockopt(sock, IPPROTO_IPV6, IPV6_DSTOPTS, padding, sizeof(padding)))
		err(2, "IPV6_DSTOPTS");
	if ((errno = pthread_create(&first, NULL, send_datagram, NULL)) ||
	    (errno = pthread_create(&second, NULL, replace, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
