// SPDX-License-Identifier: GPL-2.0-or-later
// Waits for ever.
#include <unistd.h>

#include "pair.h"

static void *block(void *unused)
{
	pause();
	return NULL;
}

int main(void)
{
	beside_a_pair(block);
	return 0;
}
