// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/scope_calls.h"

#include <sys/syscall.h>

#include "abi/point.h"

#define SMALL_ARGUMENT 4096 // a flag, a size or a descriptor, and no address or serial number
#define MIN_REPEATS 3 // rounds with nothing new, before the rest are taken to be like them
#define HUGE_CALL_SHARE 4 // of a full log

bool call_is_waiting(unsigned nr)
{
	return nr == SYS_futex || nr == SYS_wait4 || nr == SYS_waitid || nr == SYS_nanosleep ||
	       nr == SYS_clock_nanosleep || nr == SYS_clock_gettime || nr == SYS_gettimeofday ||
	       nr == SYS_kill || nr == SYS_pause || nr == SYS_sched_yield ||
	       nr == SYS_rt_sigprocmask || nr == SYS_clone || nr == SYS_clone3 || nr == SYS_fork ||
	       nr == SYS_exit || nr == SYS_exit_group || nr == SYS_madvise;
}

static uint32_t command_of(const struct sect_call *call)
{
	switch (call->nr) {
	case SYS_bpf:
	case SYS_keyctl:
	case SYS_prctl:
	case SYS_ptrace:
		return call->args[0];
	case SYS_epoll_ctl:
	case SYS_fcntl:
	case SYS_io_uring_register:
	case SYS_ioctl:
	case SYS_msgctl:
	case SYS_shmctl:
		return call->args[1];
	case SYS_semctl:
		return call->args[2];
	case SYS_getsockopt:
	case SYS_setsockopt:
		return call->args[1] << 16 ^ call->args[2];
	default:
		return 0;
	}
}

void *call_kind(const struct sect_call *call)
{
	return GSIZE_TO_POINTER((uint64_t)command_of(call) << 16 | (call->nr + 1));
}

static void *strict_kind(const struct run *run, const struct sect_call *call)
{
	const struct sect_thread *thread = &run->threads[call->thread];
	uint64_t hash = sect_mix(GPOINTER_TO_SIZE(call_kind(call)),
				 thread->process == call->thread ? 0 : thread->ordinal + 1);

	for (size_t i = 0; i < G_N_ELEMENTS(call->args); i++)
		hash = sect_mix(hash, MIN(call->args[i], SMALL_ARGUMENT));
	return GSIZE_TO_POINTER(sect_mix(hash, call->result < 0 ? -call->result : 0));
}

// As the hook counts them against a budget.
static bool is_own(const struct sect_call *call)
{
	return call->nr < SECT_CALL_WORK && !(call->flags & SECT_CALL_THREAD_SETUP);
}

bool calls_bring_news(const struct run *run, size_t since, bool strict)
{
	g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];

		if (is_own(call) && !call_is_waiting(call->nr) &&
		    g_hash_table_add(kinds, strict ? strict_kind(run, call) : call_kind(call)) &&
		    i >= since)
			return true;
	}
	return false;
}

unsigned calls_in_first_rounds(const struct run *run, size_t since)
{
	g_autoptr(GHashTable) kinds = g_hash_table_new(NULL, NULL);
	unsigned born = 1, others = 0, count = 0, budget = 0, repeats = 0, in_round = 0,
		 longest = 0;
	bool news = false;

	for (size_t i = 0; i < run->n_calls; i++) {
		const struct sect_call *call = &run->calls[i];

		for (; born < run->n_threads && run->threads[born].born_calls <= i; born++) {
			if (run->threads[born].kind != SECT_THREAD_TASK || others++ || born == 1)
				continue;
			// A round lasts until the next starts its first thread, so it has its
			// clean-up.
			budget = news ? count : budget;
			repeats = news ? 0 : repeats + 1;
			longest = MAX(longest, in_round);
			in_round = 0;
			news = false;
		}
		if (call->thread && others && (call->nr == SYS_exit || call->nr == SYS_exit_group))
			others--;
		if (i < since || !is_own(call))
			continue;
		count++;
		in_round++;
		news |= g_hash_table_add(kinds, call_kind(call));
	}
	return repeats >= MIN_REPEATS && !news && in_round <= longest ? budget : 0;
}

const struct sect_call *calls_find_huge(const struct run *run)
{
	g_autofree size_t *events = g_new0(size_t, run->n_calls);

	for (const struct sect_event *event = run->events; event < run->events + run->n_events;
	     event++)
		if (event->call != SECT_NO_CALL &&
		    ++events[event->call] > run->n_events / HUGE_CALL_SHARE &&
		    run->calls[event->call].nr < SECT_CALL_WORK)
			return &run->calls[event->call];
	return NULL;
}
