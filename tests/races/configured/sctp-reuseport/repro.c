// SPDX-License-Identifier: GPL-2.0-or-later
// CVE-2024-44935. A socket joins the SO_REUSEPORT group of another, which has left it and is not
// yet unhashed. Both sides have bottom halves off.
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <unistd.h>

static int first;

static int bound_socket(void)
{
	struct sockaddr_in address = { AF_INET, htons(4000), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, IPPROTO_SCTP);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)))
		err(2, "socket");
	return fd;
}

static void *close_first(void *unused)
{
	close(first);
	return NULL;
}

int main(void)
{
	pthread_t thread;

	first = bound_socket();

	int second = bound_socket();

	if (listen(first, 1))
		err(2, "listen");
	if (pthread_create(&thread, NULL, close_first, NULL))
		errx(2, "pthread_create");
	listen(second, 1);
	pthread_join(thread, NULL);
	return 0;
}
