/* SPDX-License-Identifier: GPL-2.0-or-later */
// The little of the kernel that the scheduler uses. libbpf relocates fields and matches callbacks
// by name against the guest's BTF, so one object loads on every release.
#ifndef SECT_BPF_KERNEL_H
#define SECT_BPF_KERNEL_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/libbpf_version.h>

#define PF_WQ_WORKER 0x20
#define CLOCK_MONOTONIC 1

struct sched_ext_entity {
	__u32 flags;
} __attribute__((preserve_access_index));

struct cpumask {
	unsigned long bits[1];
} __attribute__((preserve_access_index));

struct task_struct {
	const struct cpumask *cpus_ptr;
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
	__s32 (*select_cpu)(struct task_struct *task, __s32 prev_cpu, __u64 flags);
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
// Linux 6.13 renamed these two, and 6.17 dropped the old names. Each has since gained a second
// form, and the first is to go. From 1.3 on, libbpf cuts the last "___" suffix off a kfunc's name.
#if LIBBPF_MAJOR_VERSION * 100 + LIBBPF_MINOR_VERSION >= 103
#define V2(name) name##___v2___whole
#else
#define V2(name) name##___v2
#endif
void scx_bpf_dispatch(struct task_struct *task, __u64 dsq, __u64 slice, __u64 flags) __ksym __weak;
void scx_bpf_dsq_insert(struct task_struct *task, __u64 dsq, __u64 slice,
			__u64 flags) __ksym __weak;
bool V2(scx_bpf_dsq_insert)(struct task_struct *task, __u64 dsq, __u64 slice,
			    __u64 flags) __ksym __weak;
bool scx_bpf_consume(__u64 dsq) __ksym __weak;
bool scx_bpf_dsq_move_to_local(__u64 dsq) __ksym __weak;
bool V2(scx_bpf_dsq_move_to_local)(__u64 dsq, __u64 flags) __ksym __weak;

// The executor sets these from BTF. The verifier drops the branches that they rule out.
const volatile int insert_version, move_version;
const volatile __u64 SCX_TASK_QUEUED, SCX_SLICE_INF, SCX_EXIT_ERROR;

static void dsq_insert(struct task_struct *task, __u64 dsq, __u64 slice, __u64 flags)
{
	if (insert_version == 2)
		V2(scx_bpf_dsq_insert)(task, dsq, slice, flags);
	else if (insert_version == 1)
		scx_bpf_dsq_insert(task, dsq, slice, flags);
	else
		scx_bpf_dispatch(task, dsq, slice, flags);
}

static bool dsq_run(__u64 dsq)
{
	if (move_version == 2)
		return V2(scx_bpf_dsq_move_to_local)(dsq, 0);
	return move_version == 1 ? scx_bpf_dsq_move_to_local(dsq) : scx_bpf_consume(dsq);
}

#endif
