// SPDX-License-Identifier: GPL-2.0-or-later
#include "executor/work_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/swap.h>
#include <unistd.h>
#include <linux/loop.h>

#include "abi/work_disk.h"
#include "executor/executor.h"

#define FIRST_LOOP 200 // reproducers use the low numbers

static char folder[PATH_MAX];
static bool mounted;

// Returns the open loop device, or -1. The last run's may not have been released yet.
static int attach(int image, char *device, size_t size)
{
	const struct loop_config config = { .fd = image, .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC), loop = -1;

	for (int number = FIRST_LOOP; control >= 0; number++) {
		snprintf(device, size, "/dev/loop%d", number);
		ioctl(control, LOOP_CTL_ADD, number);
		loop = open(device, O_RDWR | O_CLOEXEC);
		if (loop >= 0 && !ioctl(loop, LOOP_CONFIGURE, &config))
			break;
		if (errno != EBUSY && errno != ENXIO)
			fail("cannot set up %s for the working folder", device);
		close(loop);
	}
	close(control);

	// Without BLK_DEV_WRITE_MOUNTED, a device that is open for writing cannot be mounted.
	int reader = loop >= 0 ? open(device, O_RDONLY | O_CLOEXEC) : -1;

	close(loop);
	return reader;
}

void work_disk_mount(void)
{
	int image = open(SECT_WORK_DISK_PATH, O_RDWR | O_CLOEXEC);
	char device[32];

	if (image < 0)
		return;
	if (unlink(SECT_WORK_DISK_PATH) || ftruncate(image, SECT_WORK_DISK_BYTES) ||
	    !getcwd(folder, sizeof(folder)))
		fail("cannot make the working folder's disk");

	int loop = attach(image, device, sizeof(device));

	mounted = loop >= 0 && !mount(device, folder, "ext4", 0, "noinit_itable");
	if (loop >= 0 && (mounted ? chdir(folder) : errno != ENODEV))
		fail("cannot mount the working folder's disk");
	close(loop);
	close(image);
}

void work_disk_unmount(void)
{
	if (!mounted)
		return;
	swapoff("swap-file"); // syzkaller's, which would keep the disk for ever
	umount2(folder, MNT_DETACH);
	mounted = false;
}
