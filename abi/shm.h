/* SPDX-License-Identifier: GPL-2.0-or-later */
// The shared memory: memory that the host and the guest both map. The job goes in and the log comes
// out through it, so the host has the log even when the guest's kernel has died.
#ifndef SECT_ABI_SHM_H
#define SECT_ABI_SHM_H

#include <linux/ioctl.h>

#include "job.h"
#include "log.h"

#define SECT_SHM_ADDRESS (64ULL << 30) // guest-physical, above any RAM
#define SECT_SHM_BYTES (1ULL << 30)

// The guest rings by writing SECT_DOORBELL_BYTES bytes to an isa-debugcon port. That is more than
// the host's socket holds, so QEMU blocks until the host reads them. Waiting for the next job
// thus takes no guest time, and a search does not depend on the host's speed.
#define SECT_DOORBELL_PORT 0x520
#define SECT_DOORBELL_BYTES 16
#define SECT_PAUSE_PORT 0x505 // pvpanic, which stops the guest at an exact instruction

#define SECT_MAX_EVENTS (2U << 20)
#define SECT_MAX_STACKS (1U << 18)
#define SECT_MAX_CALLS (1U << 16)
#define SECT_MAX_SWITCHES (1U << 17)
#define SECT_TEXT_BYTES (1U << 20)
#define SECT_PAYLOAD_BYTES (800U << 20)

#define SECT_DEVICE "/dev/sect"
#define SECT_PROGRAM_PATH "/sect/program"

enum sect_record_type {
	SECT_RECORD_FILE,
	SECT_RECORD_DIRECTORY,
	SECT_RECORD_SYMLINK,
	SECT_RECORD_DISK,
	SECT_RECORD_ARGUMENT, // @path is the argument
};

// The payload is a series of these, each followed by a path with its NUL, then data, and padded
// to 8 bytes.
struct sect_record {
	__u32 type;
	__u32 mode;
	__u32 path_bytes;
	__u32 data_bytes;
};

struct sect_job {
	struct sect_scope scope;
	__u64 seed;
	__u32 policy;
	__u32 pct_depth, pct_length;
	__u32 n_rules;
	__u32 n_records;
	__u32 same_program; // as in the last job, scope included: its loops may go on
	__u32 number; // from 1 in each guest; written last
	__u32 set_up_only; // once the scope's loops wait, pause for a snapshot instead of a run
};

struct sect_status {
	__u64 guest_ns;
	__u32 number; // of the job that this describes; written last
	__u32 end; // enum sect_end
	__s32 wait_status;
	__u32 aborted; // a process of the program died by SIGABRT
	__u32 tainted; // the guest will take no further job
	__u32 n_events, n_stacks, n_threads, n_calls, n_switches;
	__u32 booted; // the guest is about to pause for its snapshot
	char detail[512];
};

// When it is full, its older half goes.
struct sect_text {
	__u32 length;
	char bytes[SECT_TEXT_BYTES - 4];
};

struct sect_shm {
	struct sect_job job;
	struct sect_status status;
	// The hook calls sect_stop_here() on logging the event with this index, for a debugger.
	// Its value does not change the number of instructions that run.
	__u32 stop_at;
	struct sect_text console __attribute__((aligned(4096)));
	struct sect_text output;
	struct sect_rule rules[SECT_MAX_RULES];
	struct sect_thread threads[SECT_MAX_THREADS];
	struct sect_call calls[SECT_MAX_CALLS];
	struct sect_switch switches[SECT_MAX_SWITCHES];
	struct sect_stack stacks[SECT_MAX_STACKS];
	struct sect_event events[SECT_MAX_EVENTS];
	__u8 payload[SECT_PAYLOAD_BYTES];
};

_Static_assert(sizeof(struct sect_shm) <= SECT_SHM_BYTES, "the window holds its contents");

// What the executor asks of the hook. Other tasks may only write to the device: that is output.
#define SECT_IOC_SNAPSHOT _IO('s', 0) // pause for the snapshot; returns in each restored guest
#define SECT_IOC_BEGIN _IO('s', 1) // open the log for the shared memory's job
#define SECT_IOC_ENTER _IO('s', 2) // from the executor's child: it is the program
#define SECT_IOC_WAIT _IO('s', 3) // returns an enum sect_end, having closed the log
#define SECT_IOC_RING _IO('s', 4) // the status is complete; returns with the next job

#endif
