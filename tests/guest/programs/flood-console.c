// SPDX-License-Identifier: GPL-2.0-or-later
// Writes without end to its output and the kernel's log.
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "pair.h"

static void *flood(void *unused)
{
	int fds[] = { 1, open("/dev/kmsg", O_WRONLY) };
	char line[512];

	memset(line, 'x', sizeof(line));
	line[sizeof(line) - 1] = '\n';
	for (unsigned i = 0;; i++)
		write(fds[i % 2], line, sizeof(line));
	return NULL;
}

int main(void)
{
	beside_a_pair(flood);
	return 0;
}
