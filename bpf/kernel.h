/* SPDX-License-Identifier: GPL-2.0-or-later */
// The little of the kernel that the scheduler uses. libbpf relocates fields and matches callbacks
// by name against the guest's BTF, so one object loads on every release.
#ifndef SECT_BPF_KERNEL_H
#define SECT_BPF_KERNEL_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define PF_WQ_WORKER 0x20
#define CLOCK_MONOTONIC 1
#define SCX_TASK_QUEUED (1 << 0)
#define SCX_SLICE_INF (~0ULL)
#define SCX_OPS_ENQ_LAST (1 << 1)
#define SCX_OPS_ENQ_EXITING (1 << 2)
#define SCX_OPS_SWITCH_PARTIAL (1 << 3)
#define SCX_EXIT_FIRST_ERROR 1024

struct sched_ext_entity {
	__u32 flags;
} __attribute__((preserve_access_index));

struct task_struct {
	unsigned int flags;
	struct sched_ext_entity scx;
	unsigned long sect[8];
} __attribute__((preserve_access_index));

struct scx_exit_info {
	enum scx_exit_kind {
		SCX_EXIT_NONE
	} kind;
	char *msg;
	const char *reason;
} __attribute__((preserve_access_index));

struct sched_ext_ops {
	void (*enqueue)(struct task_struct *task, __u64 flags);
	void (*dispatch)(__s32 cpu, struct task_struct *prev);
	__s32 (*init)(void);
	void (*exit)(struct scx_exit_info *info);
	__u64 flags;
	char name[128];
};

__s32 scx_bpf_create_dsq(__u64 dsq, __s32 node) __ksym;
__s32 scx_bpf_dsq_nr_queued(__u64 dsq) __ksym;
void scx_bpf_kick_cpu(__s32 cpu, __u64 flags) __ksym;
// Linux 6.13 renamed these two, and 6.17 dropped the old names.
void scx_bpf_dispatch(struct task_struct *task, __u64 dsq, __u64 slice, __u64 flags) __ksym __weak;
void scx_bpf_dsq_insert(struct task_struct *task, __u64 dsq, __u64 slice,
			__u64 flags) __ksym __weak;
bool scx_bpf_consume(__u64 dsq) __ksym __weak;
bool scx_bpf_dsq_move_to_local(__u64 dsq) __ksym __weak;

// The executor sets this from BTF. The verifier drops the branch that it rules out.
const volatile bool has_new_kfunc_names;

static void dsq_insert(struct task_struct *task, __u64 dsq, __u64 slice, __u64 flags)
{
	if (has_new_kfunc_names)
		scx_bpf_dsq_insert(task, dsq, slice, flags);
	else
		scx_bpf_dispatch(task, dsq, slice, flags);
}

static bool dsq_run(__u64 dsq)
{
	return has_new_kfunc_names ? scx_bpf_dsq_move_to_local(dsq) : scx_bpf_consume(dsq);
}

#endif
