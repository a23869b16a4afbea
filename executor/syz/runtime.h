// SPDX-License-Identifier: GPL-2.0-or-later
// The threads and processes that make a program's calls, once.
//
// One thread, the driver, makes the calls in order. As in syzkaller, an async call stays on the
// thread that made the calls before it, and a successor becomes the driver; adjacent async calls
// leave a barrier together. The main thread starts all threads, so none inherits what a call has
// done to another, such as new credentials. Then it only watches: if a call blocks, it starts a new
// driver for the calls after it. So no timeout has to pass before two calls can race.
#ifndef SYZ_RUNTIME_H
#define SYZ_RUNTIME_H

#include <linux/wait.h>

#include "executor/syz/helpers.h"
#include "executor/syz/sandbox.h"

// The includer supplies these: write a call's memory and arguments, and read its results back.
static void prepare(unsigned index, __u64 *args);
static void collect(unsigned index);

// syzkaller's timeouts, in milliseconds. The watcher settles before it looks, so that it usually
// meets a call that has just blocked, rather than the one before.
#define SETTLE_MS 5
#define BLOCKED_MS 50
#define PROGRAM_MS 833
#define STRAGGLER_MS 100
#define POLICY_EXT 7

static const struct code_header *header;
static const struct code_call *calls;

static struct {
	__u64 args[CODE_ARGS];
	unsigned *barrier; // of an async call
	unsigned begun; // its successor may go on
	unsigned absent; // the barrier of the async calls that begin here: how many are yet to come
	unsigned returned;
} states[CODE_MAX_CALLS];

static unsigned first_call, end_call; // of this process
static unsigned driver_at; // one more than the index of the call that the driver is in, or 0
static unsigned unfinished, finishing, waited_ms;

static unsigned add(unsigned *counter, int amount)
{
	return __atomic_add_fetch(counter, amount, __ATOMIC_SEQ_CST);
}

// Who succeeds in this decides who goes on after call @index: its driver, or a new one.
static int claim_next_call(unsigned index)
{
	return __sync_bool_compare_and_swap(&driver_at, index + 1, 0);
}

static void check_outcome(unsigned index, unsigned outcome)
{
	struct text message;

	if (!(header->flags & CODE_EXPECT) || outcome == calls[index].expect)
		return;
	set_text(&message, "the call on line ");
	add_number(&message, calls[index].line, 10, 1);
	add_text(&message, outcome == CODE_NEVER     ? " did not return"
			   : outcome == CODE_BLOCKED ? " blocked"
			   : outcome                 ? " failed with errno "
						     : " succeeded");
	if (outcome && outcome < CODE_BLOCKED)
		add_number(&message, outcome, 10, 1);
	add_text(&message, ", which its comment does not expect\n");
	sys(write, 2, message.bytes, message.len);
	abort_process();
}

static void perform(unsigned index)
{
	const struct code_call *call = &calls[index];
	const __u64 *args = states[index].args;
	long result = call->fail_nth ? invoke_with_fault(call->nr, args, call->fail_nth)
				     : invoke(call->nr, args);

	for (unsigned i = 0; i < call->rerun; i++)
		invoke(call->nr, args);
	if (!failed(result)) {
		set_result(call->result, result);
		collect(index);
	}
	states[index].returned = 1;

	int overtaken = call->expect == CODE_BLOCKED && add(&driver_at, 0) != index + 1;

	check_outcome(index, failed(result) ? -result : overtaken ? CODE_BLOCKED : 0);
	if (!add(&unfinished, -1) && add(&finishing, 0))
		wake_all(&unfinished);
}

static void await_barrier(unsigned *absent)
{
	for (unsigned n; (n = add(absent, 0));)
		wait_on(absent, n, 0);
}

static void run_async(unsigned index)
{
	static const int priority;
	unsigned first = index;

	while (first > first_call && calls[first - 1].async)
		first--;
	states[index].barrier = &states[first].absent;
	for (unsigned i = index; first == index && i < end_call && calls[i].async; i++)
		states[first].absent++;
	prepare(index, states[index].args);
	add(&unfinished, 1);
	add(&states[index].begun, 1);
	wake_all(&states[index].begun);
	// This is how a thread asks to be controlled, where not all are.
	sys(sched_setscheduler, 0, POLICY_EXT, &priority);
	if (add(states[index].barrier, -1))
		await_barrier(states[index].barrier);
	else
		wake_all(states[index].barrier);
	perform(index);
}

static void finish(void)
{
	unsigned ms = waited_ms + STRAGGLER_MS < PROGRAM_MS ? PROGRAM_MS - waited_ms : STRAGGLER_MS;

	add(&finishing, 1);
	for (unsigned n; (n = add(&unfinished, 0));)
		if (wait_on(&unfinished, n, ms * header->slowdown) == -ETIMEDOUT)
			break;
	for (unsigned i = first_call; i < end_call; i++)
		if (!states[i].returned)
			check_outcome(i, CODE_NEVER);
	if (header->flags & CODE_CLOSE_FDS)
		sys(close_range, 3, CODE_LAST_CLOSED_FD, 0);
	sys(exit_group, 0);
}

static void drive(unsigned index)
{
	while (index < end_call) {
		if (calls[index].async) {
			run_async(index);
			return;
		}
		prepare(index, states[index].args);
		add(&unfinished, 1);
		add(&driver_at, index + 1);
		perform(index);
		if (!claim_next_call(index++))
			return;
	}
	finish();
}

// Become the driver once the async call @index has begun.
static void succeed(unsigned index)
{
	while (!add(&states[index].begun, 0))
		wait_on(&states[index].begun, 0, 0);
	if (index + 1 == end_call || !calls[index + 1].async)
		await_barrier(states[index].barrier);
	drive(index + 1);
}

static void watch_driver(void)
{
	while (!add(&finishing, 0)) {
		sleep_ms(SETTLE_MS * header->slowdown);

		unsigned at = add(&driver_at, 0);

		sleep_ms(BLOCKED_MS * header->slowdown);
		add(&waited_ms, SETTLE_MS + BLOCKED_MS);
		if (at && claim_next_call(at - 1))
			start_thread(drive, at);
	}
	for (;;)
		sleep_ms(0);
}

static void enter_new_folder(unsigned number)
{
	struct text name;

	set_text(&name, "");
	add_number(&name, number, 10, 1);
	sys(mkdir, name.bytes, 0777);
	must(sys(chdir, name.bytes), "making a folder");
}

static void run_process(unsigned process)
{
	while (calls[first_call].process != process)
		first_call++;
	for (end_call = first_call; end_call < header->n_calls; end_call++)
		if (calls[end_call].process != process)
			break;
	if (header->n_processes > 1)
		enter_new_folder(process);
	if (header->flags & CODE_CONFINE)
		confine_process(header->flags);
	if (!(header->flags & CODE_THREADED))
		drive(first_call);
	start_thread(drive, first_call);
	for (unsigned i = first_call; i < end_call; i++)
		if (calls[i].async)
			start_thread(succeed, i);
	watch_driver();
}

// Wait for all children, and end as the worst of them did.
static void follow_children(void)
{
	int status = 0, worst = 0;
	long pid;

	while ((pid = sys(wait4, -1, &status, __WALL, 0)) > 0 || pid == -EINTR) {
		if ((status & 0x7f) == SIGABRT || status >> 8 == 128 + SIGABRT)
			abort_process();
		worst = worst ?: status >> 8;
	}
	sys(exit_group, worst);
}

static int in_child(void)
{
	return !must(sys(fork), "fork");
}

// Does not return. set_up_machine() must have been called.
static void run_program(void)
{
	map_data_area();
	set_signal(SIGPIPE, SIG_IGN);
	// Death by SIGABRT counts as a failure, so no call may bring it about.
	set_signal(SIGABRT, SIG_IGN);
	if (header->flags & CODE_CONFINE) {
		sys(unshare, CLONE_NEWPID);
		if (!in_child())
			follow_children();
		if (header->flags & CODE_UNSHARE)
			sys(mount, "none", "/proc", "proc", 0, 0);
	} else if (header->n_processes == 1) {
		run_process(0);
	}
	for (unsigned process = 0; process < header->n_processes; process++)
		if (in_child())
			run_process(process);
	follow_children();
}

#endif
