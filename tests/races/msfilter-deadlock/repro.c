// SPDX-License-Identifier: GPL-2.0-or-later
// Fixed by commit 87e9f0315952. getsockopt(IP_MSFILTER) takes the socket lock and then the RTNL,
// and joining a group takes them in the other order. Two threads on one socket can deadlock.
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define GROUP "239.1.2.3"

static int sock;

static void *get_filter(void *unused)
{
	struct ip_msfilter filter = {
		.imsf_multiaddr.s_addr = inet_addr(GROUP),
		.imsf_interface.s_addr = htonl(INADDR_LOOPBACK),
	};
	socklen_t size = sizeof(filter);

	// EADDRNOTAVAIL: the socket has not joined yet.
	if (getsockopt(sock, IPPROTO_IP, IP_MSFILTER, &filter, &size) && errno != EADDRNOTAVAIL)
		err(2, "IP_MSFILTER");
	return NULL;
}

int main(void)
{
	struct ifreq lo = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	struct ip_mreq join = {
		.imr_multiaddr.s_addr = inet_addr(GROUP),
		.imr_interface.s_addr = htonl(INADDR_LOOPBACK),
	};
	pthread_t thread;

	sock = socket(AF_INET, SOCK_DGRAM, 0);
	if (sock < 0 || ioctl(sock, SIOCSIFFLAGS, &lo))
		err(2, "loopback");
	errno = pthread_create(&thread, NULL, get_filter, NULL);
	if (errno)
		err(2, "pthread_create");
	if (setsockopt(sock, IPPROTO_IP, IP_ADD_MEMBERSHIP, &join, sizeof(join)))
		err(2, "IP_ADD_MEMBERSHIP");
	pthread_join(thread, NULL);
	close(sock);
	return 0;
}
