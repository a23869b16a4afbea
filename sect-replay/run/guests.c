// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/guests.h"

#include "run/boot.h"
#include "run/fail_on.h"
#include "run/modules.h"
#include "run/set_up.h"
#include "run/wire.h"
#include "util/interrupt.h"
#include "vm/vm.h"

// A guest that starves its own executor is caught only by this.
#define RUN_CPU_SECONDS 25
#define PAYLOAD_BYTES_A_SECOND (2 << 20)
// A live guest skips its idle time, so a QEMU that does no work for long has a guest that halted.
#define POLL_MS 200
#define IDLE_POLLS 75
#define IDLE_CPU_SECONDS 0.05
#define STALLED_CPU_SECONDS 5 // without a call; a guest that is only slow makes them sooner
#define RUNS_A_GUEST 2000 // then what programs have left behind is dropped

struct guest {
	struct vm *vm; // NULL if there is none, or the last is tainted
	struct snapshot *snapshot;
	struct run_job job; // the last one; it holds a reference to its program
	GArray *rules;
	unsigned runs;
	bool kvm;
	bool busy;
	double cpu_limit_s;
	bool too_slow; // it came to that limit while the program still made calls
};

struct guests {
	struct runner runner;
	struct kernel *kernel;
	bool kvm;
	struct guest slots[]; // and after those, a spare for each: its guest with the other count
			      // of CPUs
};

struct sr_error *guests_snapshot(const struct kernel *kernel, const struct run_job *job,
				 struct snapshot **ret)
{
	const struct boot_spec spec = {
		.kernel = kernel->base ?: kernel,
		.cmdline = job->program->cmdline,
		.memory_mib = job->program->memory_mib,
		.native_clock = job->policy == SECT_POLICY_NONE,
		.two_cpus = job->scope.flags & SECT_SCOPE_TWO_CPUS,
	};

	if (job->scope.flags & (SECT_SCOPE_TWO_CPUS | SECT_SCOPE_MARKED) && !kernel->has_sched_ext)
		return sr_error_new(SR_ERR_INCONCLUSIVE,
				    "%s needs Linux 6.12 or later, and this is %s",
				    spec.two_cpus ? "a schedule on two CPUs" : "--control marked",
				    kernel->version);
	SR_TRY(boot_get_snapshot(&spec, ret));
	if (!(job->scope.flags & SECT_SCOPE_SAVED_SET_UP))
		return NULL;

	g_autoptr(snapshot) booted = g_steal_pointer(ret);
	g_autoptr(sr_error) err = set_up_get_snapshot(kernel, booted, job, ret);

	if (!err || err->code != SR_ERR_INCONCLUSIVE)
		return g_steal_pointer(&err);
	// A run that goes through the set-up shows what is wrong with it.
	*ret = g_steal_pointer(&booted);
	return NULL;
}

struct sr_error *guests_write_first_job(const struct kernel *kernel, const struct snapshot *from,
					const struct run_job *job, struct sect_shm *shm)
{
	SR_TRY(wire_write_job(shm, job, from->is_set_up ? job : NULL));
	return modules_send(kernel, shm);
}

static bool has_disk(const struct program *program)
{
	ptr_array_each(struct guest_file, file, program->files)
		if (file->type == GUEST_DISK)
			return true;
	return false;
}

static bool same_machine(const struct run_job *a, const struct run_job *b)
{
	return streq(a->program->cmdline, b->program->cmdline) &&
	       a->program->memory_mib == b->program->memory_mib &&
	       (a->policy == SECT_POLICY_NONE) == (b->policy == SECT_POLICY_NONE) &&
	       !((a->scope.flags ^ b->scope.flags) & (SECT_SCOPE_MARKED | SECT_SCOPE_TWO_CPUS));
}

// Whether a guest that did @last would have to go through a set-up that a snapshot holds.
static bool repeats_set_up(const struct run_job *last, const struct run_job *job)
{
	return job->scope.flags & SECT_SCOPE_SAVED_SET_UP &&
	       (job->scope.flags & SECT_SCOPE_ONCE || !jobs_share_set_up(last, job));
}

static bool can_reuse(const struct guest *guest, const struct run_job *job)
{
	return guest->vm && !repeats_set_up(&guest->job, job) && !guest->busy && !job->fresh &&
	       guest->runs < RUNS_A_GUEST && same_machine(&guest->job, job) &&
	       !has_disk(job->program) && !has_disk(guest->job.program);
}

static size_t input_bytes(const struct program *program)
{
	size_t bytes = g_bytes_get_size(program->binary);

	ptr_array_each(struct guest_file, file, program->files)
		bytes += g_bytes_get_size(file->data) + 4096;
	return bytes;
}

static void remember(struct guest *guest, const struct run_job *job)
{
	struct program *program = program_ref(job->program);
	GArray *rules = g_array_new(FALSE, FALSE, sizeof(struct sect_rule));

	g_array_append_vals(rules, job->rules, job->n_rules);
	program_unref(guest->job.program);
	if (guest->rules)
		g_array_unref(guest->rules);
	guest->job = *job;
	guest->job.program = program;
	guest->job.rules = (struct sect_rule *)(void *)rules->data;
	guest->rules = rules;
	guest->busy = true;
	guest->cpu_limit_s = vm_cpu_seconds(guest->vm) + RUN_CPU_SECONDS +
			     (double)input_bytes(program) / PAYLOAD_BYTES_A_SECOND;
}

static struct sr_error *start_guest(struct guests *guests, struct guest *guest,
				    const struct run_job *job)
{
	g_autoptr(vm) new = NULL;

	g_clear_pointer(&guest->vm, vm_destroy);
	g_clear_pointer(&guest->snapshot, snapshot_free);

	gint64 began_us = g_get_monotonic_time();
	struct sr_error *err = guests_snapshot(guests->kernel, job, &guest->snapshot);

	guests->runner.boot_us += g_get_monotonic_time() - began_us;
	SR_TRY(err);
	SR_TRY(vm_create(&new));
	SR_TRY(guests_write_first_job(guests->kernel, guest->snapshot, job, vm_shm(new)));
	// The two CPUs' timers count instructions.
	guest->kvm = guests->kvm && !job->fresh && !(job->scope.flags & SECT_SCOPE_TWO_CPUS);
	SR_TRY(vm_start(new, &(struct vm_opts){ .memory_mib = guest->snapshot->memory_mib,
						.ram = guest->snapshot->ram,
						.devices = guest->snapshot->devices,
						.kvm = guest->kvm }));
	guest->vm = g_steal_pointer(&new);
	guest->runs = 0;
	remember(guest, job);
	return NULL;
}

static struct sr_error *submit(struct runner *runner, unsigned slot, const struct run_job *job)
{
	struct guests *guests = (struct guests *)runner;
	struct guest *guest = &guests->slots[slot];

	SR_TRY(interrupt_check());
	if (!guest->busy && (guest->job.scope.flags ^ job->scope.flags) & SECT_SCOPE_TWO_CPUS) {
		struct guest *spare = guest + runner->slots, resting = *guest;

		*guest = *spare;
		*spare = resting;
	}
	if (!can_reuse(guest, job))
		return start_guest(guests, guest, job);

	struct sr_error *err = wire_write_job(vm_shm(guest->vm), job, &guest->job);

	if (err) {
		g_clear_pointer(&guest->vm, vm_destroy);
		return err;
	}
	remember(guest, job);
	vm_release(guest->vm);
	return NULL;
}

static struct sr_error *await_end(struct runner *runner, struct guest *guest, enum sect_end *ret)
{
	double worked_s = 0, called_s = 0;
	uint32_t calls = 0;
	unsigned idle_polls = 0;
	enum vm_state state;

	while ((state = vm_poll(guest->vm, POLL_MS)) == VM_RUNNING) {
		double cpu_s = vm_cpu_seconds(guest->vm);

		SR_TRY(interrupt_check());
		if (runner->watch)
			SR_TRY(runner->watch(runner->watch_context));
		if (cpu_s > worked_s + IDLE_CPU_SECONDS) {
			worked_s = cpu_s;
			idle_polls = 0;
		}
		if (calls != vm_shm(guest->vm)->status.n_calls) {
			calls = vm_shm(guest->vm)->status.n_calls;
			called_s = cpu_s;
		}
		// A probe run's calls are bounded, and a set-up on a large kernel takes minutes.
		if (guest->job.scope.flags & SECT_SCOPE_PROBE)
			guest->cpu_limit_s = MAX(guest->cpu_limit_s, called_s + RUN_CPU_SECONDS);
		guest->too_slow =
			cpu_s > guest->cpu_limit_s && cpu_s < called_s + STALLED_CPU_SECONDS;
		if (cpu_s > guest->cpu_limit_s || ++idle_polls > IDLE_POLLS)
			break;
	}
	*ret = state == VM_RANG   ? SECT_END_RUNNING
	       : state == VM_GONE ? SECT_END_GUEST_GONE
				  : SECT_END_UNRESPONSIVE;
	return NULL;
}

static struct sr_error *take_run(struct runner *runner, struct guest *guest, struct run **ret)
{
	enum sect_end end;

	SR_TRY(await_end(runner, guest, &end));

	const struct sect_shm *shm = vm_shm(guest->vm);
	bool never_ran = end != SECT_END_RUNNING && !guest->runs && !shm->status.n_stacks;
	struct run *run = wire_read_run(shm, end);
	int status = end == SECT_END_GUEST_GONE ? vm_exit_status(guest->vm) : 0;

	run->fresh = !guest->runs++ && !guest->kvm;
	run->too_slow = run->end == SECT_END_UNRESPONSIVE && guest->too_slow;
	guest->busy = false;
	if (status) {
		g_autofree char *messages = vm_messages(guest->vm);

		g_free(run->detail);
		run->detail = g_strdup_printf("QEMU ended with status %d%s%s", status,
					      *messages ? ": " : "", messages);
	}
	if (never_ran && status <= 128)
		run->end = SECT_END_NOT_RESTORED;
	// The loops of a run that did not end by itself are killed.
	if (end != SECT_END_RUNNING || run->report || shm->status.tainted ||
	    (guest->snapshot->is_set_up && run->end != SECT_END_EXITED) ||
	    run->end == SECT_END_GARBLED)
		g_clear_pointer(&guest->vm, vm_destroy);
	run_judge(run, guest->job.scope.flags);
	*ret = run;
	return NULL;
}

static struct sr_error *collect(struct runner *runner, unsigned slot, struct run **ret)
{
	struct guests *guests = (struct guests *)runner;
	struct guest *guest = &guests->slots[slot];
	g_autoptr(run) result = NULL;

	SR_TRY(take_run(runner, guest, &result));
	// An earlier run may have broken the guest, or the cached snapshot may be damaged.
	if (result->end == SECT_END_NOT_RESTORED ||
	    (result->end == SECT_END_NOT_STARTED && guest->runs > 1)) {
		if (result->end == SECT_END_NOT_RESTORED && !guest->kvm)
			snapshot_discard(guest->snapshot);
		g_clear_pointer(&result, run_unref);
		SR_TRY(start_guest(guests, guest, &guest->job));
		SR_TRY(take_run(runner, guest, &result));
	}
	if (result->end == SECT_END_NOT_RESTORED)
		return sr_error_new(SR_ERR_SYSTEM, "the guest does not start from its snapshot: %s",
				    result->detail ?: "it gives no sign");
	*ret = g_steal_pointer(&result);
	return NULL;
}

static void destroy(struct runner *runner)
{
	struct guests *guests = (struct guests *)runner;

	for (struct guest *guest = guests->slots; guest < guests->slots + 2 * runner->slots;
	     guest++) {
		vm_destroy(guest->vm);
		snapshot_free(guest->snapshot);
		program_unref(guest->job.program);
		if (guest->rules)
			g_array_unref(guest->rules);
	}
	kernel_unref(guests->kernel);
	g_free(guests);
}

struct runner *guests_create(struct kernel *kernel, unsigned slots, bool kvm)
{
	struct guests *guests = g_malloc0(sizeof(*guests) + sizeof(struct guest[2]) * slots);

	guests->runner = (struct runner){ slots, submit, collect, destroy };
	guests->kernel = kernel_ref(kernel);
	guests->kvm = kvm;
	return &guests->runner;
}
