// SPDX-License-Identifier: GPL-2.0-or-later
// Becomes a user that a container's own user namespace does not map.
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	puts("changing user");
	if (setuid(100000)) {
		perror("setuid");
		return 2;
	}
	return 0;
}
