// SPDX-License-Identifier: GPL-2.0-or-later
// A datagram is sent with IP options that setsockopt() frees.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <netinet/in.h>

static int sock;
static const char no_ops[4] = { 1, 1, 1, 1 };

static void *send_datagram(void *unused)
{
	struct sockaddr_in to = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) } };

	sendto(sock, "x", 1, 0, (void *)&to, sizeof(to));
	return NULL;
}

static void *replace(void *unused)
{
	setsockopt(sock, IPPROTO_IP, IP_OPTIONS, no_ops, sizeof(no_ops));
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	sock = socket(AF_INET, SOCK_DGRAM, 0);
	if (setsockopt(sock, IPPROTO_IP, IP_OPTIONS, no_ops, sizeof(no_ops)))
		err(2, "IP_OPTIONS");
	if ((errno = pthread_create(&first, NULL, send_datagram, NULL)) ||
	    (errno = pthread_create(&second, NULL, replace, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
