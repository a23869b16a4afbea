// SPDX-License-Identifier: GPL-2.0-or-later
// One QEMU: a machine with one emulated CPU, an instruction-counted clock, no network and no
// disk. It shares nothing with the host but the shared memory and the doorbell (abi/shm.h).
#pragma once

#include "abi/shm.h"
#include "util/proc.h"
#include "vm/qmp.h"

#define VM_QEMU "qemu-system-x86_64"
#define VM_QEMU_PACKAGE "qemu-system-x86"
#define VM_MACHINE_FAMILY "pc-i440fx-"
#define VM_MACHINE \
	VM_MACHINE_FAMILY "7.2" // named by version, so that a newer QEMU emulates the same
// Raise this with any change to QEMU's options, the kernel's command line or a job's defaults, so
// that older traces are replayed by their anchors, and are not expected to be exact.
#define VM_REVISION "3"
#define VM_DEFAULT_MEMORY_MIB 512
#define VM_MIN_MEMORY_MIB 192
#define VM_MAX_MEMORY_MIB 32768

struct vm_opts {
	unsigned memory_mib;
	const char *ram; // the file that holds the guest's memory
	// Either boot, and write the memory to @ram...
	const char *image, *initrd, *cmdline;
	// ...or go on from this stream of the devices' state, and leave @ram as it is.
	const char *devices;
	bool writes_ram; // ...unless this is set
	bool kvm;

	const char *recorder; // -icount's rr options for a guest from @devices, or NULL
	const char *const *more_args; // or NULL
	const struct proc_fd *more_fds; // for @more_args; each @to is VM_FIRST_FREE_FD or above
	size_t n_more_fds;
};
#define VM_FIRST_FREE_FD 16

typedef struct vm vm;

/** The shared memory, without its QEMU yet, so that a job can be in it when the guest first runs.
 */
struct sr_error *vm_create(struct vm **ret);
/** Kills and reaps QEMU. */
void vm_destroy(struct vm *vm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vm, vm_destroy)

/** The guest can write anything here, at any time: copy first, then check. */
struct sect_shm *vm_shm(struct vm *vm);
struct sr_error *vm_start(struct vm *vm, const struct vm_opts *opts);
/** Wait until the guest has paused for a snapshot, and write the file for vm_opts.devices. */
struct sr_error *vm_save_devices(struct vm *vm, const char *path);
/** The monitor of a started guest. It does not answer while the guest rings. */
struct qmp *vm_monitor(struct vm *vm);

enum vm_state {
	VM_RUNNING,
	VM_RANG, // the status of the shared memory's job is complete, and the guest waits
	VM_GONE,
};

/** Wait up to @timeout_ms, or until a signal comes. */
enum vm_state vm_poll(struct vm *vm, int timeout_ms);
/** Let a guest that rang go on to the job that is now in the shared memory. */
void vm_release(struct vm *vm);
/** The processor time that QEMU has used, which a loaded host does not stretch. */
double vm_cpu_seconds(struct vm *vm);
/** QEMU's exit status as for proc_ended(), once vm_poll() has said VM_GONE. */
int vm_exit_status(struct vm *vm);
/** The end of QEMU's own messages and of the serial port's output. */
char *vm_messages(struct vm *vm);
/** A copy of @text, with its NUL bytes replaced. */
char *vm_copy_text(const struct sect_text *text);
