// SPDX-License-Identifier: GPL-2.0-or-later
// A sender for `isolate` that opens TCP sockets and exits. Linux counts those for the whole
// machine.
#include <sys/socket.h>

int main(void)
{
	for (int i = 0; i < 3; i++)
		socket(AF_INET, SOCK_STREAM, 0);
	return 0;
}
