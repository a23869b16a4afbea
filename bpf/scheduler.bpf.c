// SPDX-License-Identifier: GPL-2.0-or-later
// The sched_ext scheduler. It gathers facts, asks policy.h, and acts.
//
// Each participant has a queue of its own, and runs with an endless slice, so it leaves the CPU
// only where the hook or the thread itself says. All other tasks share two queues. The service
// DSQ runs ahead of participants, since a kworker has no name until it has taken a work item.
// The background runs when no participant can; when it cannot either, time passes.
#include "bpf/kernel.h"
#include "bpf/policy.h"

#define OTHERS_SLICE_NS (20 * POLICY_MS)

char LICENSE[] SEC("license") = "GPL";

struct policy policy;
__u64 run_number;
bool run_open;
bool overflowed;
bool service_queued;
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
	} else if (service_queued && point->kind <= SECT_LEAVE) {
		policy.want = policy_thread(point->thread)->name;
		point->verdict = SECT_SERVE;
	} else {
		policy_decide(point, clock_ns);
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

SEC("struct_ops/sect_enqueue")
void sect_enqueue(__u64 *ctx)
{
	struct task_struct *task = (struct task_struct *)ctx[0];
	__u32 dsq = dsq_of(task);

	if (dsq < SECT_MAX_THREADS && !policy_enqueue(dsq)) {
		overflowed = true;
		dsq = SECT_DSQ_BACKGROUND;
	}
	if (dsq == SECT_DSQ_SERVICE)
		service_queued = true;
	dsq_insert(task, dsq, dsq < SECT_MAX_THREADS ? SCX_SLICE_INF : OTHERS_SLICE_NS, ctx[1]);
}

static int on_alarm(void *map, __u32 *key, struct alarm *alarm)
{
	scx_bpf_kick_cpu(0, 0);
	return 0;
}

static struct bpf_timer *alarm_timer(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&alarms, &key);
}

// Returns false if no participant can run. @running is the one that is leaving the CPU.
static bool dispatch_participant(int running)
{
	if (!run_open)
		policy.now = ~0ULL;
	else if (policy.holds)
		policy.now = clock_ns();

	int next = policy_pick(running);

	if (next == POLICY_NOBODY) {
		struct bpf_timer *timer = alarm_timer();

		if (timer && policy.next_release)
			bpf_timer_start(timer, policy.next_release - policy.now, 0);
		return false;
	}
	// The task that is leaving is not queued yet. It will be, once the CPU has gone idle.
	if (next != running) {
		policy_dequeue(next);
		if (dsq_run(next)) {
			policy_resume(next);
			return true;
		}
	}
	scx_bpf_kick_cpu(0, 0);
	return true;
}

SEC("struct_ops/sect_dispatch")
void sect_dispatch(__u64 *ctx)
{
	struct task_struct *prev = (struct task_struct *)ctx[1];
	__u32 dsq = prev && prev->scx.flags & SCX_TASK_QUEUED ? dsq_of(prev) : SECT_DSQS;

	if (service_queued) {
		bool ran = dsq_run(SECT_DSQ_SERVICE);

		service_queued = scx_bpf_dsq_nr_queued(SECT_DSQ_SERVICE) > 0;
		if (ran)
			return;
	}
	if (dispatch_participant(dsq < SECT_MAX_THREADS ? (int)dsq : POLICY_NOBODY))
		return;
	if (!dsq_run(SECT_DSQ_BACKGROUND) && dsq != SECT_DSQS)
		scx_bpf_kick_cpu(0, 0);
}

SEC("struct_ops/sect_init")
__s32 sect_init(__u64 *ctx)
{
	struct bpf_timer *timer = alarm_timer();

	for (__u32 dsq = 0; dsq < SECT_DSQS; dsq++) {
		__s32 error = scx_bpf_create_dsq(dsq, -1);

		if (error)
			return error;
	}
	if (timer) {
		bpf_timer_init(timer, &alarms, CLOCK_MONOTONIC);
		bpf_timer_set_callback(timer, on_alarm);
	}
	service_queued = false;
	return 0;
}

SEC("struct_ops/sect_exit")
void sect_exit(__u64 *ctx)
{
	struct scx_exit_info *info = (struct scx_exit_info *)ctx[0];

	ejected = true;
	bpf_probe_read_kernel_str(ejection, sizeof(ejection),
				  info->kind >= SCX_EXIT_FIRST_ERROR ? info->msg : info->reason);
}

#define SECT_OPS(more_flags)                                                    \
	{                                                                       \
		.enqueue = (void *)sect_enqueue,                                \
		.dispatch = (void *)sect_dispatch,                              \
		.init = (void *)sect_init,                                      \
		.exit = (void *)sect_exit,                                      \
		.name = "sect",                                                 \
		.flags = SCX_OPS_ENQ_LAST | SCX_OPS_ENQ_EXITING | (more_flags), \
	}

SEC(".struct_ops") struct sched_ext_ops all_tasks = SECT_OPS(0);
SEC(".struct_ops") struct sched_ext_ops marked_tasks = SECT_OPS(SCX_OPS_SWITCH_PARTIAL);
