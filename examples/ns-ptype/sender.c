// SPDX-License-Identifier: GPL-2.0-or-later
// Holds a packet socket that is bound to no device, in the network namespace it was
// started in. No other namespace should be able to tell that the socket exists.
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/if_ether.h>

int main(void)
{
	if (socket(AF_PACKET, SOCK_RAW, htons(ETH_P_ALL)) < 0)
		err(2, "socket");
	puts("ready");
	fflush(stdout);
	pause();
	return 0;
}
