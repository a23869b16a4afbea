// SPDX-License-Identifier: GPL-2.0-or-later
// Asserts that a device exists. That it aborts is no race.
#include <assert.h>
#include <fcntl.h>

int main(void)
{
	assert(open("/dev/vhost-net", O_RDWR) >= 0);
	return 0;
}
