// SPDX-License-Identifier: GPL-2.0-or-later
// PACKET_ROLLOVER_STATS reads the counters that a failing PACKET_FANOUT has published, and frees.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sys/socket.h>
#include <linux/if_packet.h>

static int sock;

static void *join(void *unused)
{
	setsockopt(sock, SOL_PACKET, PACKET_FANOUT,
		   &(int){ (PACKET_FANOUT_ROLLOVER | PACKET_FANOUT_FLAG_UNIQUEID) << 16 | 1 },
		   sizeof(int));
	return NULL;
}

static void *get(void *unused)
{
	struct tpacket_rollover_stats stats;

	getsockopt(sock, SOL_PACKET, PACKET_ROLLOVER_STATS, &stats, &(socklen_t){ sizeof(stats) });
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	sock = socket(AF_PACKET, SOCK_RAW, 0);
	if (sock < 0)
		err(2, "socket");
	if ((errno = pthread_create(&first, NULL, join, NULL)) ||
	    (errno = pthread_create(&second, NULL, get, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	return 0;
}
