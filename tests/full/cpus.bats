#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The second CPU: each bug of the planted driver, and its fixed twin.
load ../guest/helpers
load ../guest/examples
load ../guest/planted

# tells_apart BUG TITLE
tells_apart() {
	finds_planted "$@"
	record_planted 0 "$1" fixed
}

@test "cpus: two different spinlocks" {
	tells_apart two_locks 'use-after-free .* in use_item'
}

@test "cpus: both sides with bottom halves off" {
	tells_apart bh_off 'use-after-free .* in use_item'
}

@test "cpus: spin_lock() where spin_lock_bh() is needed" {
	tells_apart lock_without_bh 'spinlock lockup suspected in use_guarded'
}

@test "cpus: timer_delete() against a running callback" {
	tells_apart timer_delete 'use-after-free .* in count_use'
}

@test "cpus: an hrtimer inside a thread's window" {
	tells_apart hrtimer_window 'use-after-free .* in use_item'
}

@test "cpus: a per-CPU pointer used after migration" {
	tells_apart per_cpu 'WARNING in per_cpu_bug'
}

@test "cpus: two spinlocks in opposite orders" {
	tells_apart abba 'spinlock lockup suspected in abba'
}

@test "cpus: a kernel thread's use after free" {
	tells_apart kthread 'use-after-free .* in use_item'
}
