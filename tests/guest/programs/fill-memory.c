// SPDX-License-Identifier: GPL-2.0-or-later
// Takes memory until it is killed.
#include <stddef.h>
#include <sys/mman.h>

#include "pair.h"

static void *fill(void *unused)
{
	for (;;)
		mmap(NULL, 16 << 20, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	return NULL;
}

int main(void)
{
	beside_a_pair(fill);
	return 0;
}
