// SPDX-License-Identifier: GPL-2.0-or-later
// Uses a device that the guest lacks, and like a generated program checks nothing.
#include <fcntl.h>
#include <sys/ioctl.h>

#include "pair.h"

static void *use_device(void *unused)
{
	ioctl(open("/dev/vhost-net", O_RDWR), 0xaf01, 0);
	return NULL;
}

int main(void)
{
	beside_a_pair(use_device);
	return 0;
}
