// SPDX-License-Identifier: GPL-2.0-or-later
// Spins in user space for ever, and makes no call.
#include "pair.h"

static void *spin(void *unused)
{
	for (;;)
		;
	return NULL;
}

int main(void)
{
	beside_a_pair(spin);
	return 0;
}
