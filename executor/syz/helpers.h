// SPDX-License-Identifier: GPL-2.0-or-later
// One call: a system call, or one of syzkaller's syz_* helpers.
#ifndef SYZ_HELPERS_H
#define SYZ_HELPERS_H

#include <asm/ioctls.h>

#include "executor/syz/memory.h"

#define CLONE_CHILD_MS 150

// Add the program's string at @from, with the digits of *@id, lowest first, in place of each '#'.
static void add_path(struct text *path, __u64 from, __u64 *id)
{
	for (char c; path->len < sizeof(path->bytes) - 1 && (c = load(from, 1)); from++) {
		if (c == '#' && id) {
			c = '0' + *id % 10;
			*id /= 10;
		}
		add_char(path, c);
	}
}

static long open_dev(__u64 name, __u64 id, __u64 flags)
{
	struct text path;

	if (name != 0xc && name != 0xb) {
		set_text(&path, "");
		add_path(&path, name, &id);
		return sys(open, path.bytes, flags & ~O_CREAT);
	}
	set_text(&path, name == 0xc ? "/dev/char/" : "/dev/block/");
	add_number(&path, id & 0xff, 10, 1);
	add_char(&path, ':');
	add_number(&path, flags & 0xff, 10, 1);
	return sys(open, path.bytes, O_RDWR);
}

static long open_procfs(int pid, __u64 name)
{
	struct text path;

	set_text(&path, pid == -1 ? "/proc/thread-self/" : "/proc/self/");
	if (pid && pid != -1) {
		add_text(&path, "task/");
		add_number(&path, (unsigned)pid, 10, 1);
		add_char(&path, '/');
	}
	add_path(&path, name, 0);

	long fd = sys(open, path.bytes, O_RDWR);

	return failed(fd) ? sys(open, path.bytes, O_RDONLY) : fd;
}

static long open_pts(__u64 master, __u64 flags)
{
	unsigned number = 0;
	long result = sys(ioctl, master, TIOCGPTN, &number);
	struct text path;

	set_text(&path, "/dev/pts/");
	add_number(&path, number, 10, 1);
	return failed(result) ? result : sys(open, path.bytes, flags);
}

// The child only lives for a while. It never shares our memory, so it can keep our stack.
static long clone_child(const __u64 *args)
{
	long pid = sys(clone, args[0] & ~CLONE_VM, 0, args[3], args[4], args[5]);

	if (!pid) {
		sleep_ms(CLONE_CHILD_MS);
		sys(exit, 0);
	}
	return pid;
}

static long invoke(unsigned nr, const __u64 *args)
{
	switch (nr) {
	case CODE_OPEN_DEV:
		return open_dev(args[0], args[1], args[2]);
	case CODE_OPEN_PROCFS:
		return open_procfs(args[0], args[1]);
	case CODE_OPEN_PTS:
		return open_pts(args[0], args[1]);
	case CODE_CLONE:
		return clone_child(args);
	default:
		return sys6(nr, args[0], args[1], args[2], args[3], args[4], args[5]);
	}
}

static long invoke_with_fault(unsigned nr, const __u64 *args, unsigned nth)
{
	long fd = must(sys(open, "/proc/thread-self/fail-nth", O_RDWR),
		       "fail_nth needs CONFIG_FAULT_INJECTION: opening fail-nth");
	struct text count;

	set_text(&count, "");
	add_number(&count, nth, 10, 1);
	must(sys(write, fd, count.bytes, count.len), "writing fail-nth");

	long result = invoke(nr, args);

	sys(write, fd, "0", 1);
	sys(close, fd);
	return result;
}

#endif
