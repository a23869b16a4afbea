// SPDX-License-Identifier: GPL-2.0-or-later
// The set-up runs from the boot's snapshot and under QEMU's recorder, as any canonical run does.
// So this snapshot too is the same each time that it is made.
#include "run/set_up.h"

#include "kbuild/manifest.h"
#include "run/modules.h"
#include "run/wire.h"
#include "util/interrupt.h"
#include "util/proc.h"
#include "util/term.h"
#include "vm/vm.h"

#define SET_UP_CPU_SECONDS 900

struct set_up {
	const struct kernel *kernel;
	const struct snapshot *booted;
	struct run_job job;
};

static struct sr_error *copy_ram(const struct snapshot *from, const struct snapshot *to)
{
	const struct proc_opts opts = {
		.argv = STRV("cp", "--reflink=auto", "--no-preserve=mode", from->ram, to->ram),
	};
	g_auto(proc_result) result = { 0 };

	SR_TRY(proc_run(&opts, &result));
	return result.status ? sr_error_new(SR_ERR_SYSTEM, "cannot copy the guest's snapshot: %s",
					    g_strstrip(result.err->str))
			     : NULL;
}

static struct sr_error *run_set_up(const void *context, const struct snapshot *draft)
{
	const struct set_up *set_up = context;
	g_autoptr(vm) guest = NULL;

	SR_TRY(copy_ram(set_up->booted, draft));
	SR_TRY(vm_create(&guest));
	SR_TRY(wire_write_job(vm_shm(guest), &set_up->job, NULL));
	SR_TRY(modules_send(set_up->kernel, vm_shm(guest)));
	vm_shm(guest)->job.set_up_only = true;
	SR_TRY(vm_start(guest, &(struct vm_opts){ .memory_mib = draft->memory_mib,
						  .ram = draft->ram,
						  .devices = set_up->booted->devices,
						  .writes_ram = true }));
	while (!g_atomic_int_get(&vm_shm(guest)->status.booted)) {
		if (vm_poll(guest, 20) != VM_RUNNING || vm_cpu_seconds(guest) > SET_UP_CPU_SECONDS)
			return sr_error_new(SR_ERR_INCONCLUSIVE, "the set-up does not end");
		SR_TRY(interrupt_check());
		term_progress("running the program's set-up, once for all runs");
	}
	return vm_save_devices(guest, draft->devices);
}

// Only what decides where the set-up ends, so that the stages of a search share a snapshot.
static struct run_job set_up_job(const struct run_job *job)
{
	return (struct run_job){
		.program = job->program,
		.scope = { .loops = { job->scope.loops[0], job->scope.loops[1] },
			   .spawner = job->scope.spawner,
			   .copies = job->scope.copies,
			   .first_iteration = job->scope.first_iteration,
			   .flags = job->scope.flags & (SECT_SCOPE_TWO_CPUS | SECT_SCOPE_MARKED) },
		.policy = job->policy == SECT_POLICY_NONE ? SECT_POLICY_NONE : SECT_POLICY_RULES,
	};
}

struct sr_error *set_up_get_snapshot(const struct kernel *kernel, const struct snapshot *booted,
				     const struct run_job *job, struct snapshot **ret)
{
	const struct set_up set_up = { kernel, booted, set_up_job(job) };
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

	digest_add_text(sum, kernel->id);
	digest_add(sum, &set_up.job.scope, sizeof(set_up.job.scope));
	program_digest(job->program, sum);
	SR_TRY(snapshot_get(&(struct snapshot_recipe){ booted->dir, g_checksum_get_string(sum),
						       booted->memory_mib,
						       "another program's set-up", run_set_up,
						       &set_up },
			    ret));
	(*ret)->is_set_up = true;
	return NULL;
}
