// SPDX-License-Identifier: GPL-2.0-or-later
// The sched_ext scheduler. It gathers facts, asks policy.h, and acts.
//
// Each participant has a queue of its own, and runs with an endless slice, so it leaves the CPU
// only where the hook or the thread itself says. All other tasks share two queues. The service
// DSQ runs ahead of participants, since a kworker has no name until it has taken a work item.
// The background runs when no participant can; when it cannot either, time passes.
//
// Two CPUs share these queues, and one dispatches nothing while the other is busy and not frozen.
#include "bpf/kernel.h"
#include "bpf/ops_flags.h"
#include "bpf/policy.h"

#define OTHERS_SLICE_NS (20 * POLICY_MS)
#define POOL_DSQS (1 << POLICY_CPUS)

char LICENSE[] SEC("license") = "GPL";

// The service or the background: a DSQ for each set of CPUs that a task may be bound to.
struct pool {
	__u32 first_dsq;
	__u32 queued; // a bit for each that may hold a task
	__u32 turn;
};

const volatile __u32 all_cpus = 1; // a bit for each; the executor sets it

struct policy policy;
static struct pool service, background;
__u32 busy_cpus; // those that run a task which we dispatched
__u64 run_number;
bool run_open;
bool overflowed;
bool ejected;
char ejection[256];

struct alarm {
	struct bpf_timer timer;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct alarm);
} alarms SEC(".maps");

static inline struct policy *policy_state(void)
{
	return &policy;
}

static __always_inline __u64 clock_ns(void)
{
	return bpf_ktime_get_ns();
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

// The same order as in sect_dispatch(), seen from a frozen CPU.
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

SEC("raw_tp.w/sect_point")
int on_point(__u64 *ctx)
{
	// The verifier rejects the buffer's pointer once it has been spilled, so work on a copy.
	struct sect_point point = *(struct sect_point *)ctx[0];

	answer(&point);
	*(struct sect_point *)*(volatile __u64 *)ctx = point;
	return 0;
}

// The kernel then wakes that CPU if it is idle.
SEC("struct_ops/sect_select_cpu")
__s32 sect_select_cpu(__u64 *ctx)
{
	__u32 cpus = cpus_of((struct task_struct *)ctx[0]);

	return cpus & ~policy.frozen_cpus ? cpu_for(cpus) : ctx[1];
}

SEC("struct_ops/sect_enqueue")
void sect_enqueue(__u64 *ctx)
{
	struct task_struct *task = (struct task_struct *)ctx[0];
	__u32 dsq = dsq_of(task), cpus = cpus_of(task);

	if (dsq < SECT_MAX_THREADS) {
		// A task that changes its CPUs while it waits is queued again.
		policy_dequeue(dsq);
		policy_thread(dsq)->cpus = cpus;
		if (policy_enqueue(dsq)) {
			dsq_insert(task, dsq, SCX_SLICE_INF, ctx[1]);
			return;
		}
		overflowed = true;
	}

	struct pool *pool = dsq == SECT_DSQ_SERVICE ? &service : &background;

	pool->queued |= 1 << cpus;
	dsq_insert(task, pool->first_dsq + cpus, OTHERS_SLICE_NS, ctx[1]);
}

static int on_alarm(void *map, __u32 *key, struct alarm *alarm)
{
	if (all_cpus & ~policy.frozen_cpus)
		scx_bpf_kick_cpu(cpu_for(all_cpus), 0);
	return 0;
}

static struct bpf_timer *alarm_timer(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&alarms, &key);
}

enum outcome {
	NOTHING_TO_RUN,
	DISPATCHED,
	LEFT_IDLE, // someone is next, but not here, or not until this CPU has been idle
};

static enum outcome pass_to(__u32 cpu)
{
	scx_bpf_kick_cpu(cpu, 0);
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

		if (scx_bpf_dsq_nr_queued(pool->first_dsq + cpus) <= 0)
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
		struct bpf_timer *timer = alarm_timer();

		if (timer && policy.next_release)
			bpf_timer_start(timer, policy.next_release - policy.now, 0);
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

static enum outcome dispatch(struct task_struct *prev, __u32 cpu)
{
	__u32 dsq = SECT_DSQS, cpus = 0;

	if (prev && prev->scx.flags & SCX_TASK_QUEUED) {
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

SEC("struct_ops/sect_dispatch")
void sect_dispatch(__u64 *ctx)
{
	__u32 cpu = ctx[0] % POLICY_CPUS;

	// It is busy meanwhile, since it may have to wait for a lock that a frozen CPU holds.
	busy_cpus |= 1 << cpu;
	if (other_is_busy(cpu) || dispatch((struct task_struct *)ctx[1], cpu) != DISPATCHED)
		busy_cpus &= ~(1 << cpu);
}

SEC("struct_ops/sect_init")
__s32 sect_init(__u64 *ctx)
{
	struct bpf_timer *timer = alarm_timer();

	for (__u32 dsq = 0; dsq < SECT_MAX_THREADS + 2 * POOL_DSQS; dsq++) {
		__s32 error = scx_bpf_create_dsq(dsq, -1);

		if (error)
			return error;
	}
	if (timer) {
		bpf_timer_init(timer, &alarms, CLOCK_MONOTONIC);
		bpf_timer_set_callback(timer, on_alarm);
	}
	service = (struct pool){ .first_dsq = SECT_MAX_THREADS };
	background = (struct pool){ .first_dsq = SECT_MAX_THREADS + POOL_DSQS };
	busy_cpus = 0;
	return 0;
}

SEC("struct_ops/sect_exit")
void sect_exit(__u64 *ctx)
{
	struct scx_exit_info *info = (struct scx_exit_info *)ctx[0];

	ejected = true;
	bpf_probe_read_kernel_str(ejection, sizeof(ejection),
				  info->kind >= SCX_EXIT_ERROR ? info->msg : info->reason);
}

#define SECT_OPS(more_flags)                                                    \
	{                                                                       \
		.select_cpu = (void *)sect_select_cpu,                          \
		.enqueue = (void *)sect_enqueue,                                \
		.dispatch = (void *)sect_dispatch,                              \
		.init = (void *)sect_init,                                      \
		.exit = (void *)sect_exit,                                      \
		.name = "sect",                                                 \
		.flags = SCX_OPS_ENQ_LAST | SCX_OPS_ENQ_EXITING | (more_flags), \
	}

SEC(".struct_ops") struct sched_ext_ops all_tasks = SECT_OPS(0);
SEC(".struct_ops") struct sched_ext_ops marked_tasks = SECT_OPS(SCX_OPS_SWITCH_PARTIAL);
