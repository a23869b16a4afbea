/* SPDX-License-Identifier: GPL-2.0-or-later */
// A lowered .syz program. The file is the header, its calls, their operations, and their bytes.
#ifndef SECT_ABI_SYZ_CODE_H
#define SECT_ABI_SYZ_CODE_H

#include <linux/types.h>

#define CODE_PATH "/sect/program.code"
#define CODE_MAGIC 0x315a5953 // "SYZ1"
#define CODE_MAX_BYTES (48 << 20)
#define CODE_MAX_CALLS 2048
#define CODE_MAX_RESULTS 4096
#define CODE_ARGS 6
#define CODE_DATA_BASE 0x200000000000ULL
#define CODE_DATA_BYTES (16 << 20)

#define CODE_LAST_CLOSED_FD 30 // with CODE_CLOSE_FDS

enum code_flags {
	CODE_THREADED = 1 << 0,
	CODE_CLOSE_FDS = 1 << 1,
	CODE_EXPECT = 1 << 2,
	CODE_LOOPBACK = 1 << 3, // bring "lo" up
	CODE_PING = 1 << 4, // allow ICMP datagram sockets
	CODE_FAULTS = 1 << 5, // some call has a fail_nth
	// Together, these make syzkaller's sandboxes.
	CODE_CONFINE = 1 << 6, // small limits, and a PID namespace
	CODE_UNSHARE = 1 << 7, // the other namespaces
	CODE_NOBODY = 1 << 8,
	CODE_USER_NAMESPACE = 1 << 9,
	// The set-up that a header asks for by these names.
	CODE_NETDEV = 1 << 10,
	CODE_TUN = 1 << 11,
	CODE_SYSCTL = 1 << 12,
	CODE_BINFMT_MISC = 1 << 13,
};

struct code_header {
	__u32 magic;
	__u32 flags;
	__u32 slowdown;
	__u32 n_processes;
	__u32 n_calls;
	__u32 n_ops;
};

// What stands in for a system call's number, in syzkaller's helpers.
enum code_helper {
	CODE_OPEN_DEV = 1000,
	CODE_OPEN_PROCFS,
	CODE_OPEN_PTS,
	CODE_CLONE,
};

// How a call is to end, other than with success (0) or an errno.
enum code_outcome {
	CODE_BLOCKED = 5000, // with success, after the next call has begun
	CODE_NEVER,
};

struct code_call {
	__u16 nr;
	__u16 process; // the calls of one process are adjacent
	__u16 async;
	__u16 expect;
	__u32 rerun, fail_nth;
	__u32 result; // the slot for the return value; slot 0 is never read
	__u32 line;
	__u32 first_op, n_ops;
};

enum code_op_kind {
	CODE_COPY, // @size bytes, from offset @value of the file's bytes to @where
	CODE_STORE, // the operand at @where, in @size bytes of @format
	CODE_ARG, // the operand, as argument @where
	CODE_LOAD, // once the call has succeeded, @size bytes from @where into @slot
};

enum code_format {
	CODE_LITTLE,
	CODE_BIG,
	CODE_DECIMAL,
	CODE_HEX,
	CODE_OCTAL,
};

// The operand is result / @divisor + @addend if @slot holds a result, and otherwise @value.
struct code_op {
	__u64 where;
	__u64 value, divisor, addend;
	__u32 size;
	__u16 slot;
	__u8 kind;
	__u8 format;
};

_Static_assert(sizeof(struct code_header) == 24 && sizeof(struct code_call) == 32 &&
		       sizeof(struct code_op) == 40,
	       "the file has no implicit padding");

#endif
