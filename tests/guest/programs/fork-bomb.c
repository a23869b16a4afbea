// SPDX-License-Identifier: GPL-2.0-or-later
// Every process forks without end.
#include <unistd.h>

#include "pair.h"

static void *multiply(void *unused)
{
	for (;;)
		fork();
	return NULL;
}

int main(void)
{
	beside_a_pair(multiply);
	return 0;
}
