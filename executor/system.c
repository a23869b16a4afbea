// SPDX-License-Identifier: GPL-2.0-or-later
// The file systems and settings that a program finds.
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "executor/executor.h"
#include "executor/work_disk.h"

#define USB_MAJOR 180
#define USB_NODES 16

#define WORK_FOLDER "/sect/work"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const struct {
	const char *type, *path, *options;
	bool optional;
} mounts[] = {
	{ "devtmpfs", "/dev" },
	{ "proc", "/proc" },
	{ "sysfs", "/sys" },
	{ "devpts", "/dev/pts", "ptmxmode=666", true },
	{ "tmpfs", "/dev/shm", NULL, true },
	{ "mqueue", "/dev/mqueue", NULL, true },
	{ "debugfs", "/sys/kernel/debug", NULL, true },
};

static const struct {
	const char *path, *value;
} settings[] = {
	{ "/proc/sys/kernel/randomize_va_space", "0" },
	{ "/proc/sys/kernel/hung_task_panic", "1" },
	{ "/proc/sys/kernel/hung_task_timeout_secs", "120" },
	{ "/proc/sys/kernel/sched_rt_runtime_us", "-1" },
	// A program's own crash is in its exit status. The kernel need not report it.
	{ "/proc/sys/debug/exception-trace", "0" },
	// As syzkaller has them, so that fail_nth counts the same allocations.
	{ "/sys/kernel/debug/failslab/ignore-gfp-wait", "N" },
	{ "/sys/kernel/debug/fail_futex/ignore-private", "N" },
	{ "/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N" },
	{ "/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N" },
	{ "/sys/kernel/debug/fail_page_alloc/min-order", "0" },
};

// A sandbox cannot pivot_root() away from the initramfs, so leave it for a tmpfs.
static void change_root(void)
{
	if (mkdir("/new", 0755) || mount("root", "/new", "tmpfs", 0, "size=90%,mode=755") ||
	    chdir("/new") || mount(".", "/", NULL, MS_MOVE, NULL) || chroot("."))
		fail("cannot mount the root");
}

// Link /dev/KIND/MAJOR:MINOR to each node, as udev does. Reproducers open devices by those names.
static void link_devices(const char *kind)
{
	char path[PATH_MAX], line[256], node[sizeof(line) + 8];

	snprintf(path, sizeof(path), "/dev/%s", kind);
	mkdir(path, 0755);
	snprintf(path, sizeof(path), "/sys/dev/%s", kind);

	DIR *numbers = opendir(path);

	for (const struct dirent *entry; numbers && (entry = readdir(numbers));) {
		snprintf(path, sizeof(path), "/sys/dev/%s/%s/uevent", kind, entry->d_name);

		FILE *uevent = fopen(path, "r");

		snprintf(path, sizeof(path), "/dev/%s/%s", kind, entry->d_name);
		while (uevent && fgets(line, sizeof(line), uevent)) {
			strcpy(node, "../");
			if (sscanf(line, "DEVNAME=%200s", node + strlen(node)) == 1 &&
			    symlink(node, path))
				fail("cannot create %s", path);
		}
		if (uevent)
			fclose(uevent);
	}
	if (numbers)
		closedir(numbers);
}

// Nothing makes links for a device that is plugged in during a run, so these stand ready.
static void add_usb_nodes(void)
{
	char path[32];

	for (int minor = 0; minor < USB_NODES; minor++) {
		snprintf(path, sizeof(path), "/dev/char/%d:%d", USB_MAJOR, minor);
		mknod(path, S_IFCHR | 0600, makedev(USB_MAJOR, minor));
	}
}

static void bring_loopback_up(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int sock = socket(AF_NETLINK, SOCK_DGRAM, 0);

	if (ioctl(sock, SIOCSIFFLAGS, &request))
		fail("cannot bring lo up");
	close(sock);
}

void system_set_up(void)
{
	umask(0);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		close(fd);
	change_root();
	mkdir("/sect", 0755);
	mkdir("/tmp", 01777);
	for (size_t i = 0; i < COUNT(mounts); i++) {
		mkdir(mounts[i].path, 0755);
		if (mount(mounts[i].type, mounts[i].path, mounts[i].type, 0, mounts[i].options) &&
		    !mounts[i].optional)
			fail("cannot mount %s", mounts[i].path);
	}
	link_devices("char");
	link_devices("block");
	add_usb_nodes();
	bring_loopback_up();
	for (size_t i = 0; i < COUNT(settings); i++) {
		int fd = open(settings[i].path, O_WRONLY);

		if (fd >= 0 && write(fd, settings[i].value, strlen(settings[i].value)) < 0)
			fail("cannot set %s", settings[i].path);
		close(fd);
	}
	if (open("/dev/null", O_RDWR) != STDIN_FILENO ||
	    open(SECT_DEVICE, O_WRONLY) != STDOUT_FILENO || dup(STDOUT_FILENO) != STDERR_FILENO)
		fail("cannot open the standard streams");
}

void system_renew_folder(void)
{
	static unsigned int retired;
	char aside[64];

	work_disk_unmount();
	// This forgets the formats that were registered. A reproducer exits if its own are there.
	umount2("/proc/sys/fs/binfmt_misc", MNT_DETACH);
	// What a program left behind may be mounted, immutable or endless: move it out of the way.
	if (rmdir(WORK_FOLDER)) {
		snprintf(aside, sizeof(aside), "/sect/old.%u", retired++);
		rename(WORK_FOLDER, aside);
	}
	if (mkdir(WORK_FOLDER, 0777) || chdir(WORK_FOLDER))
		fail("cannot create " WORK_FOLDER);
}
