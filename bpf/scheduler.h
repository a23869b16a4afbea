/* SPDX-License-Identifier: GPL-2.0-or-later */
// The scheduler. It gathers facts, asks policy.h, and acts. scheduler.bpf.c runs it under
// sched_ext, and kernel/sect/builtin.c runs it on the releases before that.
//
// Each participant has a dispatch queue (DSQ) of its own, and runs with an endless slice, so it
// leaves the CPU only where the hook or the thread itself says. All other tasks share two queues.
// The service DSQ runs ahead of participants, since a kworker has no name until it has taken a work
// item. The background runs when no participant can; when it cannot either, time passes.
//
// Two CPUs share these queues, and one dispatches nothing while the other is busy and not frozen.
#ifndef SECT_BPF_SCHEDULER_H
#define SECT_BPF_SCHEDULER_H

#include "bpf/policy.h"

#define OTHERS_SLICE_NS (20 * POLICY_MS)
#define POOL_DSQS (1 << POLICY_CPUS)
#define SCHEDULER_DSQS (SECT_MAX_THREADS + 2 * POOL_DSQS)

// Whoever includes this has defined policy, ejected, all_cpus and SCX_SLICE_INF, and defines these.
static __u64 clock_ns(void);
static void dsq_insert(struct task_struct *task, __u64 dsq, __u64 slice, __u64 flags);
/** Have the first task of @dsq run next on this CPU. False if there is none. */
static bool dsq_run(__u64 dsq);
static bool dsq_is_empty(__u64 dsq);
/** Whether the task that is leaving the CPU is still runnable. */
static bool is_queued(struct task_struct *task);
/** Have @cpu dispatch again, if it is idle or about to be. */
static void kick_cpu(__u32 cpu);
/** Have on_alarm() called in @ns. */
static void set_alarm(__u64 ns);

// The service or the background: a DSQ for each set of CPUs that a task may be bound to.
struct pool {
	__u32 first_dsq;
	__u32 queued; // a bit for each that may hold a task
	__u32 turn;
};

static struct pool service, background;
static __u32 busy_cpus; // those that run a task which we dispatched
static __u64 run_number;
static bool run_open;
static bool overflowed;

static inline struct policy *policy_state(void)
{
	return &policy;
}

static __u32 dsq_of(struct task_struct *task)
{
	__u64 dsq = task->sect[0] - SECT_DSQ(run_number, 0);

	if (run_open && dsq < SECT_DSQS)
		return dsq;
	return task->flags & PF_WQ_WORKER ? SECT_DSQ_SERVICE : SECT_DSQ_BACKGROUND;
}

static __u32 cpus_of(struct task_struct *task)
{
	return all_cpus == 1 ? 1 : task->cpus_ptr->bits[0] & all_cpus;
}

// Where something that may use @cpus runs. It depends only on which CPUs are frozen, so a schedule
// needs no rules for placement.
static __u32 cpu_for(__u32 cpus)
{
	return !(cpus & ~policy.frozen_cpus & 1);
}

static bool other_is_busy(__u32 cpu)
{
	return busy_cpus & ~policy.frozen_cpus & ~(1 << cpu);
}

// Of the DSQs in @queued, those whose tasks have a CPU that is not frozen.
static __u32 runnable(__u32 queued)
{
	__u32 free = ~policy.frozen_cpus;

	return queued & ((free & 1 ? 1 << 1 | 1 << 3 : 0) | (free & 2 ? 1 << 2 | 1 << 3 : 0));
}

static int pick_participant(int running)
{
	if (!run_open)
		policy.now = ~0ULL;
	else if (policy.holds)
		policy.now = clock_ns();
	return policy_pick(running);
}

// The same order as in dispatch_any(), seen from a frozen CPU.
static enum sect_verdict consider_thaw(struct sect_point *point)
{
	if (point->contended || !run_open || ejected)
		return SECT_GO_ON;
	if (other_is_busy(point->cpu))
		return SECT_WAIT;
	if (runnable(service.queued))
		return SECT_SWITCH;

	int next = pick_participant(POLICY_NOBODY);

	if (next == point->thread)
		return SECT_GO_ON;
	if (next != POLICY_NOBODY || runnable(background.queued))
		return SECT_SWITCH;
	point->to = policy.next_release ? policy.next_release - policy.now : 0;
	return SECT_WAIT;
}

static void answer_event(struct sect_point *point)
{
	bool other_busy = other_is_busy(point->cpu);

	if (runnable(service.queued) && point->kind <= SECT_LEAVE && !point->freezes &&
	    !other_busy) {
		policy.want = policy_thread(point->thread)->name;
		point->verdict = SECT_SERVE;
		return;
	}
	policy_decide(point, clock_ns);
	point->contended |= other_busy;
	if (point->freezes && (point->verdict == SECT_SWITCH || point->kind == SECT_SPIN) &&
	    !policy_freeze(point->thread, point->cpu))
		point->verdict = SECT_OVERFLOW;
}

static void answer(struct sect_point *point)
{
	if (point->op == SECT_OP_BEGIN) {
		run_number = point->key;
		run_open = true;
		overflowed = false;
		policy_begin();
	} else if (point->op == SECT_OP_BORN) {
		policy_born(point->thread, point->key, point->kind);
	} else if (point->op == SECT_OP_END) {
		run_open = false;
		point->contended = policy.n_ready > 0;
	} else if (overflowed) {
		point->verdict = SECT_OVERFLOW;
	} else if (point->op == SECT_OP_THAW) {
		point->verdict = consider_thaw(point);
		if (point->verdict == SECT_GO_ON) {
			policy_thaw(point->thread, point->cpu);
			busy_cpus |= 1 << point->cpu;
		}
	} else {
		answer_event(point);
	}
}

static __always_inline void enqueue(struct task_struct *task, __u64 flags)
{
	__u32 dsq = dsq_of(task), cpus = cpus_of(task);

	if (dsq < SECT_MAX_THREADS) {
		// A task that changes its CPUs while it waits is queued again.
		policy_dequeue(dsq);
		policy_thread(dsq)->cpus = cpus;
		if (policy_enqueue(dsq)) {
			dsq_insert(task, dsq, SCX_SLICE_INF, flags);
			return;
		}
		overflowed = true;
	}

	struct pool *pool = dsq == SECT_DSQ_SERVICE ? &service : &background;

	pool->queued |= 1 << cpus;
	dsq_insert(task, pool->first_dsq + cpus, OTHERS_SLICE_NS, flags);
}

static void on_alarm(void)
{
	if (all_cpus & ~policy.frozen_cpus)
		kick_cpu(cpu_for(all_cpus));
}

enum outcome {
	NOTHING_TO_RUN,
	DISPATCHED,
	LEFT_IDLE, // someone is next, but not here, or not until this CPU has been idle
};

static enum outcome pass_to(__u32 cpu)
{
	kick_cpu(cpu);
	return LEFT_IDLE;
}

// The pool's DSQs take turns, so that tasks which are bound to a CPU starve no others.
static __always_inline enum outcome dispatch_pool(struct pool *pool, __u32 cpu)
{
	for (__u32 i = 0; i < POOL_DSQS && pool->queued; i++) {
		__u32 cpus = (pool->turn + i) % POOL_DSQS;

		if (!(runnable(pool->queued) & 1 << cpus))
			continue;
		if (cpu_for(cpus) != cpu)
			return pass_to(!cpu);

		bool ran = dsq_run(pool->first_dsq + cpus);

		if (dsq_is_empty(pool->first_dsq + cpus))
			pool->queued &= ~(1 << cpus);
		if (ran) {
			pool->turn = cpus + 1;
			return DISPATCHED;
		}
	}
	return NOTHING_TO_RUN;
}

// @running is the participant that is leaving the CPU.
static enum outcome dispatch_participant(int running, __u32 cpu)
{
	int next = pick_participant(running);

	if (next == POLICY_NOBODY) {
		if (policy.next_release)
			set_alarm(policy.next_release - policy.now);
		return NOTHING_TO_RUN;
	}
	// A frozen CPU asks for itself, once this one is idle.
	if (policy_thread(next)->is_frozen)
		return LEFT_IDLE;

	__u32 its_cpu = cpu_for(policy_thread(next)->cpus);

	// The task that is leaving is not queued yet. It will be, once the CPU has gone idle.
	if (next == running || its_cpu != cpu)
		return pass_to(its_cpu);
	policy_dequeue(next);
	if (!dsq_run(next))
		return pass_to(cpu);
	policy_resume(next);
	return DISPATCHED;
}

static enum outcome dispatch_any(struct task_struct *prev, __u32 cpu)
{
	__u32 dsq = SECT_DSQS, cpus = 0;

	if (prev && is_queued(prev)) {
		dsq = dsq_of(prev);
		cpus = cpus_of(prev);
	}
	if (dsq < SECT_MAX_THREADS)
		policy_thread(dsq)->cpus = cpus;

	enum outcome outcome = dispatch_pool(&service, cpu);

	if (outcome == NOTHING_TO_RUN)
		outcome = dispatch_participant(dsq < SECT_MAX_THREADS ? (int)dsq : POLICY_NOBODY,
					       cpu);
	if (outcome == NOTHING_TO_RUN)
		outcome = dispatch_pool(&background, cpu);
	return outcome == NOTHING_TO_RUN && dsq != SECT_DSQS ? pass_to(cpu) : outcome;
}

static __always_inline void dispatch(struct task_struct *prev, __u32 cpu)
{
	// It is busy meanwhile, since it may have to wait for a lock that a frozen CPU holds.
	busy_cpus |= 1 << cpu;
	if (other_is_busy(cpu) || dispatch_any(prev, cpu) != DISPATCHED)
		busy_cpus &= ~(1 << cpu);
}

static void reset_queues(void)
{
	service = (struct pool){ .first_dsq = SECT_MAX_THREADS };
	background = (struct pool){ .first_dsq = SECT_MAX_THREADS + POOL_DSQS };
	busy_cpus = 0;
}

#endif
