// SPDX-License-Identifier: GPL-2.0-or-later
// Softirq handlers and hrtimer callbacks as participants. They are logged and never switched at.
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/kallsyms.h>
#include <linux/tracepoint.h>

#include "state.h"

#define INTERRUPT_SEED 0x697271

struct sect_interrupt sect_softirq, sect_hardirq;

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

static void begin_handler(unsigned int nr, u64 arg)
{
	struct sect_interrupt *interrupt = sect_interrupt();
	enum sect_thread_kind kind = in_hardirq() ? SECT_THREAD_HARDIRQ : SECT_THREAD_SOFTIRQ;
	unsigned long flags = sect_enter();

	if (interrupt->thread == SECT_NO_THREAD)
		interrupt->thread = sect_log_thread(sect_mix(INTERRUPT_SEED, kind), kind, NULL)->thread;
	interrupt->context = &sect_contexts[interrupt->thread];
	interrupt->context->loud = true;
	sect_log_call(interrupt->context, nr, arg);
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
	// Soft hrtimers come one by one, through on_hrtimer().
	if (sect_run.open && sect_run.armed && vector != SCHED_SOFTIRQ && vector != HRTIMER_SOFTIRQ)
		begin_handler(SECT_CALL_SOFTIRQ, vector);
}

static bool is_timekeeping(const void *function)
{
	static const char *const names[] = {
		"tick_nohz_handler", "hrtimer_wakeup", "bpf_timer_cb", "sched_rt_period_timer",
		"dl_task_timer", "inactive_task_timer", "watchdog_timer_fn", NULL,
	};
	static unsigned long addresses[ARRAY_SIZE(names)];

	return sect_is_one_of(function, names, addresses);
}

static void on_hrtimer(void *data, struct hrtimer *timer)
{
	if (!is_timekeeping(timer->function) && sect_run.open && sect_run.armed)
		begin_handler(SECT_CALL_HRTIMER, (unsigned long)timer->function);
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
	sect_probe("hrtimer_expire_entry", on_hrtimer);
	sect_probe("hrtimer_expire_exit", on_handler_exit);
}
