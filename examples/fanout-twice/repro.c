// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2017-6346. Two threads add one packet socket to a fanout group. Only one may
// succeed, but if both find po->fanout NULL before either takes fanout_mutex, the
// socket joins twice. The program aborts when that happens.
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>

#define GROUP_ID 1

static int sock;

static void *join_group(void *result)
{
	int group = PACKET_FANOUT_HASH << 16 | GROUP_ID;

	*(int *)result = setsockopt(sock, SOL_PACKET, PACKET_FANOUT, &group, sizeof(group));
	return NULL;
}

static pthread_t start(void *(*fn)(void *), void *arg)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, fn, arg);
	if (errno)
		err(2, "pthread_create");
	return thread;
}

int main(void)
{
	int results[2];

	// Nothing sends this protocol, so no packet ever reaches the damaged group.
	sock = socket(AF_PACKET, SOCK_RAW, htons(ETH_P_802_EX1));
	if (sock < 0)
		err(2, "socket");

	pthread_t first = start(join_group, &results[0]);
	pthread_t second = start(join_group, &results[1]);

	pthread_join(first, NULL);
	pthread_join(second, NULL);
	if (results[0] == 0 && results[1] == 0) {
		warnx("the socket joined a fanout group twice");
		abort();
	}
	close(sock);
	return 0;
}
