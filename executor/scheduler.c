// SPDX-License-Identifier: GPL-2.0-or-later
// Loading the BPF scheduler, and setting its policy. libbpf stays behind this file.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "bpf/ops_flags.h"
#include "bpf/policy.h"
#include "executor/executor.h"
#include "scheduler.skel.h"

static struct scheduler *skeleton;
static struct bpf_link *link_to_kernel;
static const struct bpf_map *attached;

static inline struct policy *policy_state(void)
{
	return &skeleton->bss->policy;
}

// libbpf's messages, the verifier's log among them, reach the host as the guest's output.
static int print_warning(enum libbpf_print_level level, const char *fmt, va_list ap)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, fmt, ap) : 0;
}

// 0 if the kernel has the kfunc only by an older name.
static int kfunc_version(const struct btf *btf, const char *name)
{
	char second[64];

	snprintf(second, sizeof(second), "%s___v2", name);
	if (btf__find_by_name_kind(btf, second, BTF_KIND_FUNC) > 0)
		return 2;
	return btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) > 0;
}

static __u64 enumerator(const struct btf *btf, const char *name)
{
	for (__u32 id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
			if (!strcmp(btf__name_by_offset(btf, btf_enum(type)[i].name_off), name))
				return (__u64)(__s64)btf_enum(type)[i].val;
		for (int i = 0; btf_is_enum64(type) && i < btf_vlen(type); i++)
			if (!strcmp(btf__name_by_offset(btf, btf_enum64(type)[i].name_off), name))
				return btf_enum64_value(&btf_enum64(type)[i]);
	}
	errno = 0;
	fail("this kernel's sched_ext has no %s", name);
}

static void expect(const struct btf *btf, const char *name, __u64 value)
{
	errno = 0;
	if (enumerator(btf, name) != value)
		fail("this kernel's sched_ext has changed the value of %s", name);
}

#define LOOK_UP(btf, name) (skeleton->rodata->name = enumerator(btf, #name))
#define EXPECT(btf, name) expect(btf, #name, name)

static void adapt_to_kernel(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	if (!btf)
		fail("cannot read the kernel's BTF");

	skeleton->rodata->insert_version = kfunc_version(btf, "scx_bpf_dsq_insert");
	skeleton->rodata->move_version = kfunc_version(btf, "scx_bpf_dsq_move_to_local");
	LOOK_UP(btf, SCX_TASK_QUEUED);
	LOOK_UP(btf, SCX_SLICE_INF);
	LOOK_UP(btf, SCX_EXIT_ERROR);
	EXPECT(btf, SCX_OPS_ENQ_LAST);
	EXPECT(btf, SCX_OPS_ENQ_EXITING);
	EXPECT(btf, SCX_OPS_SWITCH_PARTIAL);
	btf__free(btf);
	skeleton->rodata->all_cpus = (1 << libbpf_num_possible_cpus()) - 1;
}

// A struct_ops map can be attached only once, so the host starts a new guest to go back.
static void attach(const struct bpf_map *ops)
{
	if (ops == attached)
		return;
	bpf_link__destroy(link_to_kernel);
	link_to_kernel = ops ? bpf_map__attach_struct_ops(ops) : NULL;
	if (ops && !link_to_kernel)
		fail("cannot attach the scheduler");
	attached = ops;
	skeleton->bss->ejected = false;
}

// A kernel without sched_ext has the scheduler built in, and sets it up by itself.
void scheduler_load(void)
{
	if (access("/sys/kernel/sched_ext", F_OK))
		return;
	libbpf_set_print(print_warning);
	skeleton = scheduler__open();
	if (!skeleton)
		fail("cannot open the scheduler");
	adapt_to_kernel();
	// libbpf knows the section name for this only from 1.2 on.
	bpf_program__set_flags(skeleton->progs.sect_init, BPF_F_SLEEPABLE);
	if (scheduler__load(skeleton))
		fail("cannot load the scheduler");
	if (!bpf_program__attach(skeleton->progs.on_point))
		fail("cannot attach to the hook");
	attach(skeleton->maps.all_tasks);
}

void scheduler_configure(const struct sect_job *job)
{
	if (!skeleton)
		return;
	if (job->policy == SECT_POLICY_NONE)
		attach(NULL);
	else if (job->scope.flags & SECT_SCOPE_MARKED)
		attach(skeleton->maps.marked_tasks);
	else
		attach(skeleton->maps.all_tasks);
	if (!policy_configure(job->policy, job->seed, job->pct_depth, job->pct_length, shm->rules,
			      job->n_rules)) {
		errno = 0;
		fail("the schedule's switches do not fit the scheduler's table");
	}
}

const char *scheduler_ejection(void)
{
	return skeleton && skeleton->bss->ejected ? skeleton->bss->ejection : NULL;
}
