/* SPDX-License-Identifier: GPL-2.0-or-later */
// What the hook tells the BPF scheduler through the writable tracepoint, and the answer.
#ifndef SECT_ABI_POINT_H
#define SECT_ABI_POINT_H

#include "log.h"

// A task's DSQ is in task_struct.sect[0]: the run's number, then 16 bits of one of these or of
// a participant's index. A DSQ from an earlier run counts as the background.
#define SECT_DSQ_BACKGROUND SECT_MAX_THREADS // runs when no participant can
#define SECT_DSQ_SERVICE (SECT_MAX_THREADS + 1) // is about to become or to make a participant
#define SECT_DSQS (SECT_MAX_THREADS + 2)
#define SECT_DSQ(run, dsq) ((__u64)(run) << 16 | (dsq))

#define SECT_MAX_READY 128

enum sect_point_op {
	SECT_OP_EVENT, // a point, a block, an exit, or a spent budget
	SECT_OP_BEGIN, // run number @key begins
	SECT_OP_BORN, // @thread has the name @key; @kind is its enum sect_thread_kind
	SECT_OP_END, // release every hold. @contended says whether a participant is still queued
	// May the frozen @thread go on? @contended says that the other CPU spins. The answer is
	// SECT_GO_ON, SECT_SWITCH if it is the other CPU's turn, or SECT_WAIT.
	SECT_OP_THAW,
};

enum sect_verdict {
	SECT_GO_ON,
	SECT_SWITCH, // the policy decided: park the thread, or at a block, pick @to
	SECT_SERVE, // let the service DSQ run, then ask again
	SECT_OVERFLOW, // more than SECT_MAX_READY participants are runnable
	SECT_WAIT, // ask again when something has happened, or after @to ns if that is not 0
};

struct sect_point {
	__u64 key;
	__u64 addr;
	__u32 size;
	__u16 thread;
	__u8 kind;
	__u8 op;
	// The answer.
	__u64 to;
	__u32 hold_ms;
	__u8 verdict;
	__u8 contended;
	// More of the question.
	__u8 cpu;
	__u8 freezes; // the thread cannot be preempted, so parking it freezes @cpu
};

// One step of a 64-bit hash: the finaliser of splitmix64.
static inline __u64 sect_mix(__u64 hash, __u64 value)
{
	__u64 x = hash + 0x9e3779b97f4a7c15ULL * (value + 1);

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

#endif
