// SPDX-License-Identifier: GPL-2.0-or-later
// A file system with multi-mount protection is remounted read-only. If kmmpd wakes after the flag
// is set, it ends by itself, and the remount then stops a task that has been freed. Needs --disk
// with an ext4 image that was made with mkfs.options.
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mount.h>
#include <sys/stat.h>

int main(void)
{
	mkdir("mnt", 0700);
	if (mount("/sect/disk0", "mnt", "ext4", 0, NULL))
		err(2, "mount");
	if (mount(NULL, "mnt", NULL, MS_REMOUNT | MS_RDONLY, NULL))
		err(2, "remount");
	if (umount("mnt"))
		err(2, "umount");
	return 0;
}
