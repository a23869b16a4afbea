// SPDX-License-Identifier: GPL-2.0-or-later
// The beginning and the end of a run.
#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/wait.h>

#include "state.h"

#define DRAIN_TRIES 100

// No task is born with the DSQ of run 1.
struct sect_run sect_run = { .number = 1 };
static DECLARE_WAIT_QUEUE_HEAD(ended);

// For a debugger's breakpoint: the log is final.
noinline void sect_run_over(void)
{
	barrier();
}

// Returns whether a participant still waits for the CPU, or may still be on the other one.
static bool close_log(void)
{
	struct sect_point point = { .op = SECT_OP_END };
	unsigned long flags = sect_enter();

	if (sect_run.open)
		sect_shm->status.guest_ns = sect_now_ns();
	sect_run.open = false;
	sect_ask(&point);
	sect_leave(flags);
	return point.contended || sect_other_state() != SECT_CPU_IDLE;
}

void sect_run_begin(void)
{
	const struct sect_job *job = &sect_shm->job;

	sect_scheduler_configure(job);
	// This run reuses the DSQs. Work items that the last one left queued in them must go
	// first.
	for (int i = 0; i < DRAIN_TRIES && close_log(); i++)
		schedule_timeout_idle(1);

	unsigned long flags = sect_enter();

	sect_log_reset();
	sect_switch_reset();
	sect_calls_reset();
	sect_interrupts_reset();
	sect_run = (struct sect_run){
		.scope = job->scope,
		.began_ns = ktime_get_mono_fast_ns(),
		.number = sect_run.number + 1,
		.open = true,
		.controlled = job->policy != SECT_POLICY_NONE,
		.set_up_only = job->set_up_only,
		.loops_waiting = sect_run.loops_waiting,
	};
	sect_ask(&(struct sect_point){ .op = SECT_OP_BEGIN, .key = sect_run.number });
	sect_leave(flags);
	sect_open_gates();
}

void sect_run_stop(enum sect_end end)
{
	if (sect_run.end)
		return;
	sect_run.end = end;
	// What the program left behind may still run into trouble, so its exit keeps the log open.
	if (end != SECT_END_EXITED)
		close_log();
	wake_up(&ended);
}

int sect_run_wait(void)
{
	wait_event_idle_timeout(ended, sect_run.end, msecs_to_jiffies(sect_run.scope.max_ms));
	if (sect_run.end == SECT_END_EXITED)
		schedule_timeout_idle(msecs_to_jiffies(sect_run.scope.linger_ms));
	sect_run_stop(SECT_END_TIME_BUDGET);
	close_log();
	return sect_run.end;
}

void sect_run_abandon(enum sect_end end)
{
	struct sect_status *status = &sect_shm->status;

	arch_local_irq_disable();
	if (sect_run.open)
		status->guest_ns = sect_now_ns();
	sect_run.open = false;
	status->end = end;
	status->tainted = true;
	smp_store_release(&status->number, sect_shm->job.number);
	sect_run_over();
	for (;;)
		sect_ring();
}
