// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/replayer.h"

#include <sys/socket.h>
#include <unistd.h>

#include "gdb/channel.h"
#include "gdb/recording.h"
#include "run/guests.h"
#include "util/interrupt.h"
#include "vm/vm.h"

#define POLL_MS 20
#define SILENCE_SECONDS 600
#define MAX_READ_BYTES 2048 // half of QEMU's packet
#define MAX_SEEK_STEPS 8 // one instruction, and the interrupts and exceptions at its two ends
#define MIN_CPU_STATE_BYTES 256

enum {
	FD_STUB = VM_FIRST_FREE_FD,
	FD_LOG
};

const struct trap *traps_find(const GArray *traps, const struct trap *trap)
{
	for (unsigned i = 0; traps && i < traps->len; i++)
		if (trap_equal(&g_array_index(traps, struct trap, i), trap))
			return &g_array_index(traps, struct trap, i);
	return NULL;
}

const struct trap *traps_break_at(const GArray *traps, uint64_t pc)
{
	return traps_find(traps, &(struct trap){ TRAP_BREAK, pc, 1 })
		       ?: traps_find(traps, &(struct trap){ TRAP_HARDWARE_BREAK, pc, 1 });
}

static struct sr_error *died(struct replayer *r)
{
	int status = vm_exit_status(r->vm);
	g_autofree char *messages = vm_messages(r->vm);

	r->tainted = true;
	return sr_error_new(SR_ERR_SYSTEM, "QEMU ended with status %d%s%s", status,
			    *messages ? ": " : "", messages);
}

struct sr_error *replayer_check(struct replayer *r)
{
	return vm_poll(r->vm, 0) == VM_GONE ? died(r) : NULL;
}

// Wait for the stub's next packet. With a @canceller, the guest is running and can be stopped.
static struct sr_error *await_packet(struct replayer *r, const struct canceller *canceller,
				     bool *cancelled)
{
	gint64 deadline_us = g_get_monotonic_time() + (gint64)SILENCE_SECONDS * G_USEC_PER_SEC;

	while (channel_receive(r->stub, POLL_MS) != RSP_PACKET) {
		if (r->stub->closed)
			return died(r);
		SR_TRY(interrupt_check());
		if (g_get_monotonic_time() > deadline_us)
			return sr_error_new(SR_ERR_SYSTEM, "QEMU's gdbstub does not answer");
		if (canceller && canceller->cancelled && !*cancelled &&
		    canceller->cancelled(canceller->context)) {
			*cancelled = true;
			SR_TRY(qmp_execute(vm_monitor(r->vm), "stop", NULL, NULL));
		}
	}
	return NULL;
}

struct sr_error *replayer_ask(struct replayer *r, const char *request, const char **reply)
{
	channel_send(r->stub, request);
	SR_TRY(await_packet(r, NULL, NULL));
	*reply = r->stub->packet->str;
	return NULL;
}

struct sr_error *replayer_read(struct replayer *r, uint64_t address, void *buf, size_t len)
{
	for (size_t done = 0, n; done < len; done += n) {
		char request[64];
		const char *reply;

		n = MIN(len - done, MAX_READ_BYTES);
		g_snprintf(request, sizeof(request), "m%" PRIx64 ",%zx", address + done, n);
		SR_TRY(replayer_ask(r, request, &reply));
		if (strlen(reply) != 2 * n || !rsp_parse_hex(reply, (char *)buf + done, n))
			return sr_error_new(SR_ERR_INPUT, "nothing is mapped at %#" PRIx64,
					    address + done);
	}
	return NULL;
}

static struct sr_error *read_cpu(struct replayer *r)
{
	g_autoptr(json_t) info = NULL;
	const char *reply;

	SR_TRY(replayer_ask(r, "g", &reply));
	r->cpu.size = MIN(strlen(reply) / 2, sizeof(r->cpu.bytes));
	if (r->cpu.size < MIN_CPU_STATE_BYTES || !rsp_parse_hex(reply, r->cpu.bytes, r->cpu.size))
		return sr_error_new(SR_ERR_SYSTEM, "QEMU gave '%.40s' for the registers", reply);
	SR_TRY(qmp_execute(vm_monitor(r->vm), "query-replay", NULL, &info));
	r->cpu.icount = json_integer_value(json_object_get(info, "icount"));
	if (r->cpu.icount >= r->limit)
		r->limit = 0;
	return NULL;
}

static struct sr_error *set_trap(struct replayer *r, char letter, const struct trap *trap)
{
	g_autofree char *request = g_strdup_printf("%c%d,%" PRIx64 ",%" PRIx64, letter, trap->kind,
						   trap->address, trap->size);
	const char *reply;

	SR_TRY(replayer_ask(r, request, &reply));
	if (!streq(reply, "OK"))
		return sr_error_new(SR_ERR_SYSTEM, "QEMU answered '%s' to '%s'", reply, request);
	return NULL;
}

struct sr_error *replayer_arm(struct replayer *r, const GArray *traps)
{
	for (unsigned i = r->armed->len; i--;) {
		const struct trap *trap = &g_array_index(r->armed, struct trap, i);

		if (traps_find(traps, trap))
			continue;
		SR_TRY(set_trap(r, 'z', trap));
		g_array_remove_index_fast(r->armed, i);
	}
	for (unsigned i = 0; traps && i < traps->len; i++) {
		const struct trap *trap = &g_array_index(traps, struct trap, i);

		if (traps_find(r->armed, trap))
			continue;
		SR_TRY(set_trap(r, 'Z', trap));
		g_array_append_vals(r->armed, trap, 1);
	}
	return NULL;
}

static struct sr_error *set_limit(struct replayer *r, uint64_t limit)
{
	if (limit == r->limit)
		return NULL;
	r->limit = limit;
	if (!limit)
		return qmp_execute(vm_monitor(r->vm), "replay-delete-break", NULL, NULL);
	return qmp_execute(vm_monitor(r->vm), "replay-break",
			   json_pack("{s:I}", "icount", (json_int_t)limit), NULL);
}

// A stop reply such as "T05thread:01;awatch:ffff888001234560;".
static struct sr_error *parse_halt(struct replayer *r, const char *reply)
{
	const char *watch = strstr(reply, "watch:");
	uint64_t address;

	if (!g_str_has_prefix(reply, "T05") && !g_str_has_prefix(reply, "T02"))
		return sr_error_new(SR_ERR_SYSTEM, "QEMU stopped the replay with '%s'", reply);
	r->halt = reply[2] == '5' ? HALT_TRAP : HALT_LIMIT;
	if (!watch || !rsp_parse_numbers(watch + strlen("watch:"), &address, 1))
		return NULL;

	enum trap_kind kind = watch[-1] == 'r'   ? TRAP_READ
			      : watch[-1] == 'a' ? TRAP_ACCESS
						 : TRAP_WRITE;

	array_each(struct trap, trap, r->armed) {
		if (trap->kind == kind && trap->address == address) {
			r->halt = HALT_WATCH;
			r->watch = *trap;
		}
	}
	return NULL;
}

static bool has_watchpoint(const struct replayer *r)
{
	array_each(struct trap, trap, r->armed)
		if (trap_is_watch(trap))
			return true;
	return false;
}

static struct sr_error *resume(struct replayer *r, const char *request,
			       const struct canceller *canceller, bool *cancelled)
{
	if (r->tainted)
		return sr_error_new(SR_ERR_SYSTEM, "QEMU paused the replay unasked");
	channel_send(r->stub, request);
	SR_TRY(await_packet(r, canceller, cancelled));
	SR_TRY(parse_halt(r, r->stub->packet->str));
	SR_TRY(read_cpu(r));
	g_debug("replayer %p: '%s' halts (%d) at count %" PRIu64 ", pc %#" PRIx64, r, request,
		r->halt, r->cpu.icount, r->cpu.reg[REG_PC]);
	return NULL;
}

struct sr_error *replayer_step(struct replayer *r)
{
	if (r->limit == r->cpu.icount + 1)
		SR_TRY(set_limit(r, 0));
	return resume(r, "s", NULL, NULL);
}

struct sr_error *replayer_run(struct replayer *r, uint64_t limit, const struct canceller *canceller)
{
	bool cancelled = false;

	// Many short runs make a long one too.
	if (canceller->cancelled && canceller->cancelled(canceller->context))
		return sr_error_new(SR_ERR_INTERRUPTED, "interrupted");
	SR_TRY(set_limit(r, limit));
	SR_TRY(resume(r, "c", canceller, &cancelled));
	// If a trap came first, that is the stop. The canceller will say the same next time.
	if (r->halt != HALT_LIMIT)
		return NULL;
	// If a watchpoint fires just as QEMU pauses, that stop is put off until the next one. A
	// pause can also find a state that no seek comes to, such as a halted CPU. One step clears
	// both.
	if (cancelled && r->cpu.icount != limit) {
		SR_TRY(replayer_step(r));
		return sr_error_new(SR_ERR_INTERRUPTED, "interrupted");
	}
	r->tainted = has_watchpoint(r);
	return NULL;
}

// Whether a run to a limit stops before or after an interrupt that is due there depends on a race
// between QEMU's threads. Steps do not, so the last instruction is stepped.
struct sr_error *replayer_seek(struct replayer *r, uint64_t icount, uint64_t pc,
			       const struct canceller *canceller)
{
	SR_TRY(replayer_arm(r, NULL));
	while (r->cpu.icount + 1 < icount)
		SR_TRY(replayer_run(r, icount - 1, canceller));
	for (int i = 0; i < MAX_SEEK_STEPS && r->cpu.icount <= icount; i++) {
		if (r->cpu.icount == icount && (!pc || r->cpu.reg[REG_PC] == pc))
			return NULL;
		SR_TRY(replayer_step(r));
	}
	return sr_error_new(SR_ERR_SYSTEM,
			    "the replay missed instruction %" PRIu64 " at %#" PRIx64
			    ", and is at instruction %" PRIu64 " at %#" PRIx64,
			    icount, pc, r->cpu.icount, r->cpu.reg[REG_PC]);
}

struct sr_error *replayer_finish(struct replayer *r)
{
	r->tainted = true;
	SR_TRY(qmp_post(vm_monitor(r->vm), "quit", NULL));
	return vm_exit_status(r->vm) ? died(r) : NULL;
}

static struct sr_error *start_qemu(struct replayer *r, const struct recording *recording,
				   bool record, int stub_fd)
{
	g_autofree char *chardev = g_strdup_printf("socket,id=stub,fd=%d", FD_STUB);
	g_autofree char *recorder = g_strdup_printf("rr=%s,rrfile=/proc/self/fd/%d",
						    record ? "record" : "replay", FD_LOG);
	const struct proc_fd fds[] = { { stub_fd, FD_STUB }, { recording->log_fd, FD_LOG } };
	const struct vm_opts opts = {
		.memory_mib = recording->snapshot->memory_mib,
		.ram = recording->snapshot->ram,
		.devices = recording->snapshot->devices,
		.recorder = recorder,
		.more_args = STRV("-S", "-chardev", chardev, "-gdb", "chardev:stub"),
		.more_fds = fds,
		.n_more_fds = G_N_ELEMENTS(fds),
	};

	SR_TRY(vm_create(&r->vm));
	r->shm = vm_shm(r->vm);
	SR_TRY(guests_write_first_job(recording->kernel, recording->snapshot, &recording->job,
				      r->shm));
	return vm_start(r->vm, &opts);
}

struct sr_error *replayer_create(const struct recording *recording, bool record,
				 struct replayer **ret)
{
	g_autoptr(replayer) r = g_new0(struct replayer, 1);
	int ends[2];

	r->armed = g_array_new(FALSE, FALSE, sizeof(struct trap));
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return sr_error_errno("cannot make a socket for QEMU's gdbstub");
	r->stub = channel_create(ends[0], true);

	g_autoptr(sr_error) err = start_qemu(r, recording, record, ends[1]);

	close(ends[1]);
	if (err)
		return g_steal_pointer(&err);
	err = qmp_await_status(vm_monitor(r->vm), "query-status", "paused");
	if (err)
		return replayer_check(r) ?: g_steal_pointer(&err);
	SR_TRY(read_cpu(r));
	*ret = g_steal_pointer(&r);
	return NULL;
}

void replayer_destroy(struct replayer *r)
{
	if (!r)
		return;
	vm_destroy(r->vm);
	channel_destroy(r->stub);
	g_array_unref(r->armed);
	g_free(r);
}
