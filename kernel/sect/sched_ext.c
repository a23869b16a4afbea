// SPDX-License-Identifier: GPL-2.0-or-later
// The scheduler of a kernel that has sched_ext is the BPF program, which the executor sets up.
#include "state.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

void sect_scheduler_configure(const struct sect_job *job)
{
}

void sect_scheduler_answer(struct sect_point *point)
{
	preempt_disable_notrace();
	trace_sect_point(point);
	preempt_enable_no_resched_notrace();
}
