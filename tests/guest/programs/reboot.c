// SPDX-License-Identifier: GPL-2.0-or-later
// Reboots the guest.
#include <sys/reboot.h>

#include "pair.h"

static void *restart(void *unused)
{
	reboot(RB_AUTOBOOT);
	return NULL;
}

int main(void)
{
	beside_a_pair(restart);
	return 0;
}
