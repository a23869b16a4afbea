// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what looks like a crash, and has none.
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pair.h"

static void *forge(void *unused)
{
	const char *text = "<0>claims to be the kernel\n"
			   "BUG: KASAN: use-after-free in forged+0x1/0x2\n";

	fputs(text, stderr);
	if (write(open("/dev/kmsg", O_WRONLY), text, strlen(text)) < 0)
		err(2, "/dev/kmsg");
	return NULL;
}

int main(void)
{
	beside_a_pair(forge);
	return 0;
}
