// SPDX-License-Identifier: GPL-2.0-or-later
// Softirq handlers and hrtimer callbacks as participants. They are logged and never switched at.
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/kallsyms.h>
#include <linux/tracepoint.h>

#include "state.h"

#define INTERRUPT_SEED 0x697271

struct sect_interrupt sect_softirq, sect_hardirq;

// The RCU callbacks that were queued at a point of this run. The others free threads and their
// memory, which takes more accesses than the program's calls do.
static const void *rcu_callbacks[256];
static unsigned int n_rcu_callbacks;

void sect_interrupts_reset(void)
{
	sect_softirq.thread = sect_hardirq.thread = SECT_NO_THREAD;
	n_rcu_callbacks = 0;
}

// Most of these functions are static, so they are looked up by name, once.
bool sect_is_one_of(const void *function, const char *const *names, unsigned long *cache)
{
	bool found = false;

	for (int i = 0; names[i]; i++) {
		if (!cache[i])
			cache[i] = kallsyms_lookup_name(names[i]) ?: 1;
		found |= cache[i] == (unsigned long)function;
	}
	return found;
}

static void begin_handler(unsigned int nr, u64 arg, const void *callback, const void *object)
{
	struct sect_interrupt *interrupt = sect_interrupt();
	enum sect_thread_kind kind = in_hardirq() ? SECT_THREAD_HARDIRQ : SECT_THREAD_SOFTIRQ;
	unsigned long flags = sect_enter();

	if (interrupt->thread == SECT_NO_THREAD)
		interrupt->thread =
			sect_log_thread(sect_mix(INTERRUPT_SEED, kind), kind, NULL)->thread;
	interrupt->context = &sect_contexts[interrupt->thread];
	interrupt->context->traced = true;

	struct sect_call *call = sect_log_call(interrupt->context, nr, arg);

	call->args[1] = (unsigned long)callback;
	call->args[2] = (unsigned long)object;
	sect_leave(flags);
}

static void on_handler_exit(void *data)
{
	struct sect_interrupt *interrupt = sect_interrupt();

	if (!interrupt->context)
		return;

	unsigned long flags = sect_enter();

	if (sect_run.open)
		sect_log_return(interrupt->context, 0);
	interrupt->context = NULL;
	sect_leave(flags);
}

static void on_softirq(void *data, unsigned int vector)
{
	// Timers and RCU callbacks come one by one, below.
	unsigned int skipped =
		BIT(SCHED_SOFTIRQ) | BIT(HRTIMER_SOFTIRQ) | BIT(TIMER_SOFTIRQ) | BIT(RCU_SOFTIRQ);

	if (sect_run.open && sect_run.armed && !(BIT(vector) & skipped))
		begin_handler(SECT_CALL_SOFTIRQ, vector, NULL, NULL);
}

static bool is_known_rcu_callback(const void *function)
{
	for (unsigned int i = 0; i < n_rcu_callbacks; i++)
		if (rcu_callbacks[i] == function)
			return true;
	return n_rcu_callbacks == ARRAY_SIZE(rcu_callbacks);
}

void sect_on_call_rcu(const void *head, const void *function, unsigned long ip)
{
	unsigned long flags = sect_enter();

	if (function && !is_known_rcu_callback(function))
		rcu_callbacks[n_rcu_callbacks++] = function;
	sect_leave(flags);
	sect_log_queue(head, function, SECT_DEFER_RCU, ip);
}

bool sect_callback_begin(const void *head, const void *function)
{
	if (!sect_run.open || in_task() || !is_known_rcu_callback(function))
		return false;
	begin_handler(SECT_CALL_SOFTIRQ, RCU_SOFTIRQ, function, head);
	return true;
}

void sect_callback_end(void)
{
	on_handler_exit(NULL);
}

bool sect_is_timekeeping(const void *function)
{
	static const char *const names[] = {
		"tick_nohz_handler",     "hrtimer_wakeup",
		"bpf_timer_cb",          "sched_rt_period_timer",
		"dl_task_timer",         "inactive_task_timer",
		"watchdog_timer_fn",     "process_timeout",
		"delayed_work_timer_fn", NULL,
	};
	static unsigned long addresses[ARRAY_SIZE(names)];

	return sect_is_one_of(function, names, addresses);
}

static void on_hrtimer(void *data, struct hrtimer *timer)
{
	if (!sect_is_timekeeping(timer->function) && sect_run.open && sect_run.armed)
		begin_handler(SECT_CALL_HRTIMER, (unsigned long)timer->function, timer->function,
			      timer);
}

static void on_timer(void *data, struct timer_list *timer)
{
	if (!sect_is_timekeeping(timer->function) && sect_run.open && sect_run.armed)
		begin_handler(SECT_CALL_SOFTIRQ, TIMER_SOFTIRQ, timer->function, timer);
}

struct probe {
	const char *name;
	void *function;
};

static void __init attach_if_named(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name) &&
	    !tracepoint_probe_register(tracepoint, probe->function, NULL))
		probe->function = NULL;
}

// Attaching by name lets a probe take only the leading arguments, which no release has changed.
void __init sect_probe(const char *tracepoint, void *function)
{
	struct probe probe = { tracepoint, function };

	for_each_kernel_tracepoint(attach_if_named, &probe);
	if (probe.function)
		panic("sect: this kernel has no tracepoint %s", tracepoint);
}

void __init sect_interrupts_init(void)
{
	sect_probe("softirq_entry", on_softirq);
	sect_probe("softirq_exit", on_handler_exit);
	sect_probe("timer_expire_entry", on_timer);
	sect_probe("timer_expire_exit", on_handler_exit);
	sect_probe("hrtimer_expire_entry", on_hrtimer);
	sect_probe("hrtimer_expire_exit", on_handler_exit);
}
