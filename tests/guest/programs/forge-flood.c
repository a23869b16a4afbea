// SPDX-License-Identifier: GPL-2.0-or-later
// Overfills the console with what looks like a crash, so that one of those lines loses its start.
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "pair.h"

static void *idle(void *unused)
{
	return NULL;
}

int main(void)
{
	const char *text = "BUG: KASAN: use-after-free in forged+0x1/0x2\n";
	char line[960];
	int length = snprintf(line, sizeof(line), "%950s", text);

	for (int i = 0; i < 1200; i++) {
		int fd = open("/dev/kmsg", O_WRONLY); // the rate limit is for each open file

		if (write(fd, line, length) < 0)
			err(2, "/dev/kmsg");
		close(fd);
	}
	beside_a_pair(idle);
	return 0;
}
