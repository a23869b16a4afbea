// SPDX-License-Identifier: GPL-2.0-or-later
// The scheduler of a kernel without sched_ext: bpf/scheduler.h, compiled in, over as much of
// sched_ext as it needs for one CPU.
//
// Tasks stay in the fair class, whose run queue still counts them. Only the choice among them is
// taken over, as core scheduling does. Interrupts are off in all that the kernel calls here.
#include <linux/hrtimer.h>
#include <linux/ktime.h>
#include <linux/list.h>

#include "bpf/policy.h"
#include "state.h"

static const u32 all_cpus = 1;
static const bool ejected;
static struct policy policy;

#include "bpf/scheduler.h"

static struct list_head dsqs[SCHEDULER_DSQS];
static LIST_HEAD(local_dsq); // the tasks that run next, without another dispatch
static struct hrtimer alarm;
static bool attached, kicked;

static u64 clock_ns(void)
{
	return ktime_get_mono_fast_ns();
}

static void dsq_insert(struct task_struct *task, u64 dsq, u64 slice, u64 flags)
{
	sect_slice(task) = slice;
	list_add_tail(&sect_task(task)->queued, &dsqs[dsq]);
}

static bool dsq_is_empty(u64 dsq)
{
	return list_empty(&dsqs[dsq]);
}

static bool dsq_run(u64 dsq)
{
	if (dsq_is_empty(dsq))
		return false;
	list_move_tail(dsqs[dsq].next, &local_dsq);
	return true;
}

// sect_on_pick() passes no other task.
static bool is_queued(struct task_struct *task)
{
	return true;
}

static void kick_cpu(u32 cpu)
{
	kicked = true;
}

static void set_alarm(u64 ns)
{
	hrtimer_start(&alarm, ns, HRTIMER_MODE_REL_HARD);
}

static enum hrtimer_restart sect_on_alarm(struct hrtimer *timer)
{
	on_alarm();
	if (is_idle_task(current))
		sect_need_resched();
	return HRTIMER_NORESTART;
}

void sect_on_enqueue(struct task_struct *task)
{
	if (attached)
		enqueue(task, 0);
}

void sect_on_dequeue(struct task_struct *task)
{
	struct list_head *queued = &sect_task(task)->queued;

	if (queued->next)
		__list_del(queued->prev, queued->next);
	queued->next = NULL;
}

bool sect_keeps_cpu(void)
{
	return attached && sect_slice(current);
}

void sect_end_slice(void)
{
	sect_slice(current) = 0;
}

void sect_spend_tick(void)
{
	if (!attached || sect_slice(current) == SCX_SLICE_INF)
		return;
	sect_slice(current) -= min_t(u64, sect_slice(current), TICK_NSEC);
	if (!sect_slice(current))
		sect_need_resched();
}

struct task_struct *sect_on_pick(bool stays_runnable, bool outranked)
{
	if (!attached)
		return NULL;
	if (stays_runnable && sect_slice(current)) {
		list_add(&sect_task(current)->queued, &local_dsq);
		stays_runnable = false;
	}
	// Where sched_ext would go idle and be kicked, this dispatches again at once.
	do {
		kicked = false;
		if (!outranked && list_empty(&local_dsq))
			dispatch(stays_runnable ? current : NULL, 0);
		if (stays_runnable)
			enqueue(current, 0);
		stays_runnable = false;
	} while (kicked);
	if (outranked)
		return NULL;
	if (list_empty(&local_dsq))
		return idle_task(0);

	struct sect_task *state = list_first_entry(&local_dsq, struct sect_task, queued);
	struct task_struct *next = (void *)state - offsetof(struct task_struct, sect);

	sect_on_dequeue(next);
	return next;
}

// As with sched_ext, the host starts a new guest to have the scheduler back.
void sect_scheduler_configure(const struct sect_job *job)
{
	attached &= job->policy != SECT_POLICY_NONE;
	if (policy_configure(job->policy, job->seed, job->pct_depth, job->pct_length,
			     sect_shm->rules, job->n_rules))
		return;
	strcpy(sect_shm->status.detail, "the schedule's switches do not fit the scheduler's table");
	sect_run_abandon(SECT_END_NOT_STARTED);
}

void sect_scheduler_answer(struct sect_point *point)
{
	answer(point);
}

// This comes before the first task is made, so no task is ever runnable and in no DSQ.
static int __init attach(char *value)
{
	for (int i = 0; i < SCHEDULER_DSQS; i++)
		INIT_LIST_HEAD(&dsqs[i]);
	reset_queues();
	attached = true;
	return 0;
}
early_param("sect.window", attach);

static int __init set_up_alarm(void)
{
	hrtimer_init(&alarm, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	alarm.function = sect_on_alarm;
	return 0;
}
late_initcall(set_up_alarm);
