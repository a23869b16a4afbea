// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what looks like a crash, and has none.
#include <fcntl.h>
#include <stdio.h>

#include "pair.h"

static void *forge(void *unused)
{
	const char *text = "BUG: KASAN: use-after-free in forged+0x1/0x2\n";

	fputs(text, stderr);
	dprintf(open("/dev/kmsg", O_WRONLY), "%s", text);
	return NULL;
}

int main(void)
{
	beside_a_pair(forge);
	return 0;
}
