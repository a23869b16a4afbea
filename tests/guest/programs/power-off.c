// SPDX-License-Identifier: GPL-2.0-or-later
// Powers the guest off.
#include <sys/reboot.h>

#include "pair.h"

static void *power_off(void *unused)
{
	reboot(RB_POWER_OFF);
	return NULL;
}

int main(void)
{
	beside_a_pair(power_off);
	return 0;
}
