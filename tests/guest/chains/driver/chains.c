// SPDX-License-Identifier: GPL-2.0-or-later
// Bugs whose explanations need more than two accesses. A test sets FIX in Kbuild: 1 mends them, and
// each higher number is a patch that seems to and does not.
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <linux/wait_bit.h>
#include <linux/workqueue.h>

#include "chains.h"

#ifndef FIX
#define FIX 0
#endif

struct parcel {
	long weight;
};

struct job {
	long done;
	struct delayed_work work;
};

static DEFINE_MUTEX(busy_lock);
static int busy;
static struct parcel *shared;

// Any reader's end is taken for the end of all.
static noinline long busy_read(void)
{
	struct parcel *parcel;
	long weight;

	mutex_lock(&busy_lock);
	busy = FIX == 1 || FIX == 2 ? busy + 1 : 1;
	parcel = shared;
	mutex_unlock(&busy_lock);
	if (FIX == 4 && parcel != READ_ONCE(shared))
		return 0;
	weight = parcel ? READ_ONCE(parcel->weight) : 0;
	mutex_lock(&busy_lock);
	busy = FIX == 1 ? busy - 1 : FIX == 3 ? max(busy - 1, 0) : 0;
	mutex_unlock(&busy_lock);
	return weight;
}

static noinline long busy_reset(void)
{
	guard(mutex)(&busy_lock);
	if (busy)
		return -EBUSY;
	if (FIX == 5)
		synchronize_rcu_expedited();
	kfree(shared);
	shared = NULL;
	return 0;
}

static struct job *job;

static void job_run(struct work_struct *work)
{
	container_of(work, struct job, work.work)->done++;
}

static noinline long job_start(unsigned long delay)
{
	job = kzalloc(sizeof(*job), GFP_KERNEL);
	if (!job)
		return -ENOMEM;
	INIT_DELAYED_WORK(&job->work, job_run);
	schedule_delayed_work(&job->work, FIX == 2 ? 3600 * HZ : delay);
	return 0;
}

static noinline long job_stop(void)
{
	if (FIX == 1)
		cancel_delayed_work_sync(&job->work);
	if (FIX == 3)
		synchronize_rcu_expedited();
	kfree(job);
	return 0;
}

static struct hrtimer ager;
static struct parcel *young, *old;

// One firing takes the parcel out of sight, and the next one frees it.
static enum hrtimer_restart age(struct hrtimer *timer)
{
	if (old) {
		kfree(old);
		return HRTIMER_NORESTART;
	}
	old = young;
	WRITE_ONCE(young, NULL);
	hrtimer_forward_now(timer, ms_to_ktime(5));
	return HRTIMER_RESTART;
}

static noinline long age_read(void)
{
	static DEFINE_MUTEX(age_lock);
	struct parcel *parcel;
	long weight;

	if (FIX == 2)
		rcu_read_lock();
	if (FIX == 3)
		mutex_lock(&age_lock);
	if (FIX == 4)
		migrate_disable();
	parcel = READ_ONCE(young);
	if (FIX == 5 && parcel == READ_ONCE(old))
		return 0;
	weight = parcel ? READ_ONCE(parcel->weight) : 0;
	if (FIX == 4)
		migrate_enable();
	if (FIX == 3)
		mutex_unlock(&age_lock);
	if (FIX == 2)
		rcu_read_unlock();
	return weight;
}

static struct parcel *slot;
static unsigned long gates;

// A lock of the driver's own making, of which the hook knows nothing.
static noinline void gate_enter(int gate)
{
	wait_on_bit_lock(&gates, gate, TASK_UNINTERRUPTIBLE);
}

static noinline void gate_leave(int gate)
{
	clear_and_wake_up_bit(gate, &gates);
}

static noinline long slot_read(void)
{
	const bool gated = FIX == 1 || FIX == 2 || FIX == 4 || FIX == 6 || FIX == 7 || FIX == 8;
	struct parcel *parcel;
	long weight;

	if (gated || FIX == 5)
		gate_enter(0);
	if (FIX == 9)
		preempt_disable();
	parcel = READ_ONCE(slot);
	if (FIX == 5)
		gate_leave(0);
	if (FIX == 10 && parcel != READ_ONCE(slot))
		return 0;
	weight = parcel ? READ_ONCE(parcel->weight) : 0;
	if (FIX == 9)
		preempt_enable();
	if (gated)
		gate_leave(0);
	return weight;
}

static noinline long slot_drop(void)
{
	const bool gated = FIX == 1 || FIX == 3 || FIX == 4 || FIX == 5;
	struct parcel *parcel;

	if (gated)
		gate_enter(FIX == 4);
	// It waits for the reader, but does not keep the next one out.
	if (FIX == 6)
		wait_on_bit(&gates, 0, TASK_UNINTERRUPTIBLE);
	if (FIX == 7 && test_bit(0, &gates))
		msleep(20);
	parcel = slot;
	WRITE_ONCE(slot, NULL);
	// It gives up waiting.
	if (FIX == 8)
		wait_on_bit_timeout(&gates, 0, TASK_UNINTERRUPTIBLE, 2);
	kfree(parcel);
	if (gated)
		gate_leave(FIX == 4);
	return 0;
}

static long chains_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	switch (command) {
	case CHAINS_BUSY_READ:
		return busy_read();
	case CHAINS_BUSY_RESET:
		return busy_reset();
	case CHAINS_JOB_START:
		return job_start(0);
	case CHAINS_JOB_START_LATER:
		return job_start(HZ / 2);
	case CHAINS_JOB_STOP:
		return job_stop();
	case CHAINS_AGE_START:
		hrtimer_start(&ager, ms_to_ktime(20), HRTIMER_MODE_REL);
		return 0;
	case CHAINS_AGE_READ:
		return age_read();
	case CHAINS_SLOT_READ:
		return slot_read();
	case CHAINS_SLOT_DROP:
		return slot_drop();
	}
	return -ENOTTY;
}

static int chains_open(struct inode *inode, struct file *file)
{
	shared = kzalloc(sizeof(*shared), GFP_KERNEL);
	young = kzalloc(sizeof(*young), GFP_KERNEL);
	slot = kzalloc(sizeof(*slot), GFP_KERNEL);
	old = NULL;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
	hrtimer_setup(&ager, age, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
#else
	hrtimer_init(&ager, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	ager.function = age;
#endif
	return 0;
}

static int chains_release(struct inode *inode, struct file *file)
{
	hrtimer_cancel(&ager);
	return 0;
}

static const struct file_operations chains_fops = {
	.owner = THIS_MODULE,
	.open = chains_open,
	.release = chains_release,
	.unlocked_ioctl = chains_ioctl,
};

static struct miscdevice chains_device = { MISC_DYNAMIC_MINOR, "chains", &chains_fops };

module_misc_device(chains_device);
MODULE_DESCRIPTION("Bugs for the tests of explain and verify");
MODULE_LICENSE("GPL");
