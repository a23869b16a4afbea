// SPDX-License-Identifier: GPL-2.0-or-later
// scheduler.h as a sched_ext scheduler.
#include "bpf/kernel.h"
#include "bpf/ops_flags.h"
#include "bpf/policy.h"

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 all_cpus = 1; // a bit for each; the executor sets it

struct policy policy;
bool ejected;
char ejection[256];

#include "bpf/scheduler.h"

struct alarm {
	struct bpf_timer timer;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct alarm);
} alarms SEC(".maps");

static __always_inline __u64 clock_ns(void)
{
	return bpf_ktime_get_ns();
}

static bool dsq_is_empty(__u64 dsq)
{
	return scx_bpf_dsq_nr_queued(dsq) <= 0;
}

static bool is_queued(struct task_struct *task)
{
	return task->scx.flags & SCX_TASK_QUEUED;
}

static void kick_cpu(__u32 cpu)
{
	scx_bpf_kick_cpu(cpu, 0);
}

static struct bpf_timer *alarm_timer(void)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(&alarms, &key);
}

static void set_alarm(__u64 ns)
{
	struct bpf_timer *timer = alarm_timer();

	if (timer)
		bpf_timer_start(timer, ns, 0);
}

static int on_timer(void *map, __u32 *key, struct alarm *alarm)
{
	on_alarm();
	return 0;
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
	enqueue((struct task_struct *)ctx[0], ctx[1]);
}

SEC("struct_ops/sect_dispatch")
void sect_dispatch(__u64 *ctx)
{
	dispatch((struct task_struct *)ctx[1], ctx[0] % POLICY_CPUS);
}

SEC("struct_ops/sect_init")
__s32 sect_init(__u64 *ctx)
{
	struct bpf_timer *timer = alarm_timer();

	for (__u32 dsq = 0; dsq < SCHEDULER_DSQS; dsq++) {
		__s32 error = scx_bpf_create_dsq(dsq, -1);

		if (error)
			return error;
	}
	if (timer) {
		bpf_timer_init(timer, &alarms, CLOCK_MONOTONIC);
		bpf_timer_set_callback(timer, on_timer);
	}
	reset_queues();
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
