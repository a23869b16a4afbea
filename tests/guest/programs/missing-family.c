// SPDX-License-Identifier: GPL-2.0-or-later
// Asks for an address family that the guest lacks, and checks nothing.
#include <sys/socket.h>

#include "pair.h"

static void *use_family(void *unused)
{
	listen(socket(AF_BLUETOOTH, SOCK_SEQPACKET, 0), 1);
	return NULL;
}

int main(void)
{
	beside_a_pair(use_family);
	return 0;
}
