// SPDX-License-Identifier: GPL-2.0-or-later
// Kernel threads as participants. One joins the run when a participant wakes it, which includes
// starting it. One that the program's set-up has woken joins when anything wakes it again.
#include <linux/kthread.h>
#include <linux/sched/rt.h>
#include <linux/string.h>

#include "state.h"

// Holding one of these would hold up the machinery under the program. A kworker's work items are
// participants by themselves.
static bool is_housekeeping(const struct task_struct *task)
{
	static const char *const prefixes[] = {
		"cpuhp/",         "khungtaskd", "ksoftirqd/", "kthreadd",  "kworker/",
		"pool_workqueue", "pr/",        "rcu_",       "sched_ext", "scx_",
	};

	for (int i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (str_has_prefix(task->comm, prefixes[i]))
			return true;
	return rt_or_dl_prio(task->normal_prio);
}

bool sect_is_dedicated(const struct task_struct *task)
{
	return (task->flags & (PF_KTHREAD | PF_WQ_WORKER | PF_IDLE)) == PF_KTHREAD && task->pid;
}

static void join(struct task_struct *task)
{
	const void *function = kthread_func(task);
	struct sect_context *context = sect_add_worker(task, function);

	sect_shm->threads[context->thread].dedicated = true;
	sect_log_call(context, SECT_CALL_KERNEL, (unsigned long)function);
	context->traced = context->off_cpu = true;
}

void sect_adopt(struct task_struct *task)
{
	struct sect_task *state = sect_task(task);

	if (!sect_run.open || !sect_is_dedicated(task) || sect_participant(task))
		return;

	unsigned long flags = sect_enter();

	if ((sect_running() || (in_task() && sect_task(current)->name)) && !is_housekeeping(task))
		state->serves_program = true;
	// One that has not yet gone to sleep is still in the background's DSQ.
	if (state->serves_program && sect_run.armed && !task->on_rq && !is_housekeeping(task))
		join(task);
	sect_leave(flags);
}
