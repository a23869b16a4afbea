// SPDX-License-Identifier: GPL-2.0-or-later
// A packet socket gets both a ring and a reserve that is larger than the ring's frames.
#define _GNU_SOURCE
#include <assert.h>
#include <err.h>
#include <errno.h>
#include <pthread.h>
#include <sys/socket.h>
#include <linux/if_packet.h>

static int sock, has_reserve, has_ring;

static void *reserve(void *unused)
{
	has_reserve = !setsockopt(sock, SOL_PACKET, PACKET_RESERVE, &(int){ 1 << 20 }, sizeof(int));
	return NULL;
}

static void *make_ring(void *unused)
{
	const struct tpacket_req ring = { 4096, 1, 2048, 2 };

	has_ring = !setsockopt(sock, SOL_PACKET, PACKET_RX_RING, &ring, sizeof(ring));
	return NULL;
}

int main(void)
{
	pthread_t first, second;

	sock = socket(AF_PACKET, SOCK_RAW, 0);
	if (sock < 0)
		err(2, "socket");
	if ((errno = pthread_create(&first, NULL, reserve, NULL)) ||
	    (errno = pthread_create(&second, NULL, make_ring, NULL)))
		err(2, "pthread_create");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	assert(!has_reserve || !has_ring);
	return 0;
}
