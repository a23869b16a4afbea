// SPDX-License-Identifier: GPL-2.0-or-later
// Kills every process that it can, and then itself.
#include <signal.h>
#include <unistd.h>

#include "pair.h"

static void *kill_all(void *unused)
{
	kill(-1, SIGKILL);
	kill(1, SIGKILL);
	kill(getpid(), SIGKILL);
	return NULL;
}

int main(void)
{
	beside_a_pair(kill_all);
	return 0;
}
