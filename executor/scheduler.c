// SPDX-License-Identifier: GPL-2.0-or-later
// Loading the BPF scheduler, and setting its policy. libbpf stays behind this file.
#include <errno.h>
#include <stdio.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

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

static bool kernel_has(const char *function)
{
	struct btf *btf = btf__load_vmlinux_btf();
	if (!btf)
		fail("cannot read the kernel's BTF");

	bool found = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC) > 0;

	btf__free(btf);
	return found;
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

void scheduler_load(void)
{
	libbpf_set_print(print_warning);
	skeleton = scheduler__open();
	if (!skeleton)
		fail("cannot open the scheduler");
	skeleton->rodata->has_new_kfunc_names = kernel_has("scx_bpf_dsq_insert");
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
	return skeleton->bss->ejected ? skeleton->bss->ejection : NULL;
}
