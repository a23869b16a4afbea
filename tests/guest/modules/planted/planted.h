/* SPDX-License-Identifier: GPL-2.0-or-later */
// The ioctls of /dev/planted. A request is a bug and a step; its argument is 1 for the fixed twin.
#ifndef PLANTED_H
#define PLANTED_H

#define PLANTED_BUGS(X) \
	X(two_locks)    \
	X(bh_off) X(lock_without_bh) X(timer_delete) X(hrtimer_window) X(per_cpu) X(abba) X(kthread)

enum planted_step {
	PLANTED_SET_UP,
	PLANTED_FIRST, // these two run in a thread each
	PLANTED_SECOND,
	PLANTED_TEAR_DOWN,
	PLANTED_STEPS,
};

#define PLANTED_REQUEST(bug, step) (0x7000 + (bug) * PLANTED_STEPS + (step))

#endif
