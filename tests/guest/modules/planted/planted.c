// SPDX-License-Identifier: GPL-2.0-or-later
// A driver with planted races that need a second CPU, an interrupt or a kernel thread. Each has a
// fixed twin.
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/version.h>

#include "planted.h"

struct item {
	int uses;
	struct timer_list timer;
};

static DEFINE_SPINLOCK(lock_a);
static DEFINE_SPINLOCK(lock_b);
static struct item *item;
static struct timer_list timer;
static struct hrtimer hrtimer;
static struct task_struct *worker;
static DEFINE_PER_CPU(int, scratch_owner);

static void make_item(void)
{
	item = kzalloc(sizeof(*item), GFP_KERNEL | __GFP_NOFAIL);
}

static noinline void use_item(void)
{
	struct item *found = READ_ONCE(item);

	if (found)
		found->uses++;
}

static noinline void drop_item(void)
{
	struct item *found = READ_ONCE(item);

	WRITE_ONCE(item, NULL);
	kfree(found);
}

// The two sides take different locks.
static void two_locks(enum planted_step step, bool fixed)
{
	spinlock_t *lock = step == PLANTED_FIRST || fixed ? &lock_a : &lock_b;

	if (step == PLANTED_SET_UP) {
		make_item();
		return;
	}
	spin_lock_irq(lock);
	if (step == PLANTED_FIRST)
		use_item();
	else
		drop_item();
	spin_unlock_irq(lock);
}

// Turning bottom halves off excludes nobody on another CPU.
static void bh_off(enum planted_step step, bool fixed)
{
	if (step == PLANTED_SET_UP) {
		make_item();
		return;
	}
	local_bh_disable();
	if (fixed)
		spin_lock(&lock_a);
	if (step == PLANTED_FIRST)
		use_item();
	else
		drop_item();
	if (fixed)
		spin_unlock(&lock_a);
	local_bh_enable();
}

static void use_guarded(struct timer_list *unused)
{
	spin_lock(&lock_a);
	use_item();
	spin_unlock(&lock_a);
}

// A timer takes the lock that the thread which it interrupts holds.
static void lock_without_bh(enum planted_step step, bool fixed)
{
	if (step == PLANTED_SET_UP) {
		make_item();
		timer_setup(&timer, use_guarded, 0);
	} else if (step == PLANTED_FIRST) {
		mod_timer(&timer, jiffies + msecs_to_jiffies(20));
		if (fixed)
			local_bh_disable();
		use_guarded(NULL);
		if (fixed)
			local_bh_enable();
	} else if (step == PLANTED_TEAR_DOWN) {
		timer_delete_sync(&timer);
		drop_item();
	}
}

static void count_use(struct timer_list *its_timer)
{
	container_of(its_timer, struct item, timer)->uses++;
}

// timer_delete() does not wait for a callback that is running.
static void timer_delete_bug(enum planted_step step, bool fixed)
{
	if (step != PLANTED_FIRST)
		return;
	make_item();
	timer_setup(&item->timer, count_use, 0);
	mod_timer(&item->timer, jiffies + msecs_to_jiffies(20));
	item->uses++;
	if (fixed)
		timer_delete_sync(&item->timer);
	else
		timer_delete(&item->timer);
	drop_item();
}

static enum hrtimer_restart expire_item(struct hrtimer *unused)
{
	spin_lock(&lock_b);
	drop_item();
	spin_unlock(&lock_b);
	return HRTIMER_NORESTART;
}

// The thread keeps softirqs out, but an hrtimer runs in a hard interrupt.
static void hrtimer_window(enum planted_step step, bool fixed)
{
	if (step == PLANTED_SET_UP) {
		make_item();
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
		hrtimer_setup(&hrtimer, expire_item, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
#else
		hrtimer_init(&hrtimer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
		hrtimer.function = expire_item;
#endif
	} else if (step == PLANTED_FIRST) {
		hrtimer_start(&hrtimer, ms_to_ktime(20), HRTIMER_MODE_REL);
		spin_lock_bh(&lock_a);
		if (fixed)
			spin_lock_irq(&lock_b);
		use_item();
		if (fixed)
			spin_unlock_irq(&lock_b);
		spin_unlock_bh(&lock_a);
	} else if (step == PLANTED_TEAR_DOWN) {
		hrtimer_cancel(&hrtimer);
		drop_item();
	}
}

// The first thread may migrate between finding its CPU's scratch area and using it.
static void per_cpu_bug(enum planted_step step, bool fixed)
{
	if (step == PLANTED_FIRST && !fixed) {
		WRITE_ONCE(*raw_cpu_ptr(&scratch_owner), step);
	} else if (step == PLANTED_FIRST || step == PLANTED_SECOND) {
		int *owner = get_cpu_ptr(&scratch_owner);

		WRITE_ONCE(*owner, step);
		WARN_ON(READ_ONCE(*owner) != step);
		put_cpu_ptr(&scratch_owner);
	}
}

static void abba(enum planted_step step, bool fixed)
{
	bool in_order = step == PLANTED_FIRST || fixed;

	if (step != PLANTED_FIRST && step != PLANTED_SECOND)
		return;
	spin_lock(in_order ? &lock_a : &lock_b);
	spin_lock(in_order ? &lock_b : &lock_a);
	spin_unlock(&lock_a);
	spin_unlock(&lock_b);
}

static int use_until_stopped(void *unused)
{
	for (;;) {
		use_item();
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

// The item is freed before the kernel thread that uses it is stopped.
static void kthread_bug(enum planted_step step, bool fixed)
{
	if (step != PLANTED_FIRST)
		return;
	make_item();
	worker = kthread_run(use_until_stopped, NULL, "planted");
	if (!fixed)
		drop_item();
	if (!IS_ERR(worker))
		kthread_stop(worker);
	drop_item();
}

// In the order of PLANTED_BUGS.
static void (*const bugs[])(enum planted_step step, bool fixed) = {
	two_locks,   bh_off, lock_without_bh, timer_delete_bug, hrtimer_window,
	per_cpu_bug, abba,   kthread_bug,
};

static long planted_ioctl(struct file *file, unsigned int request, unsigned long fixed)
{
	unsigned int number = request - PLANTED_REQUEST(0, 0);

	if (number / PLANTED_STEPS >= ARRAY_SIZE(bugs))
		return -ENOTTY;
	bugs[number / PLANTED_STEPS](number % PLANTED_STEPS, fixed);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = planted_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "planted",
	.fops = &operations,
};

module_misc_device(device);
MODULE_DESCRIPTION("Planted races for sect-replay's tests");
MODULE_LICENSE("GPL");
