// SPDX-License-Identifier: GPL-2.0-or-later
// Softirq handlers, hrtimer callbacks and irq_works as participants. They cannot be preempted, so
// on one CPU they are only logged.
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/kallsyms.h>
#include <linux/tracepoint.h>

#include "state.h"

#define INTERRUPT_SEED 0x697271

struct sect_interrupt sect_softirq, sect_hardirq;

// Each kind of interrupt has one participant, and a second while both CPUs are in a handler.
static struct sect_context *participants[2][SECT_CPUS];

// Callbacks, and how often each has run. Only those RCU callbacks and irq_works that were queued at
// a point of this run are logged. The others free threads and their memory, which takes more
// accesses than the program's calls do.
static struct callback {
	u64 function; // or a softirq's vector
	u32 runs;
} callbacks[256];
static unsigned int n_callbacks;

void sect_interrupts_reset(void)
{
	memset(participants, 0, sizeof(participants));
	n_callbacks = 0;
}

// Once the table is full, its last entry stands for all the others.
static struct callback *find_callback(u64 function)
{
	for (unsigned int i = 0; i < n_callbacks; i++)
		if (callbacks[i].function == function || i == ARRAY_SIZE(callbacks) - 1)
			return &callbacks[i];
	return NULL;
}

static struct callback *add_callback(u64 function)
{
	struct callback *callback = find_callback(function);

	if (!callback) {
		callback = &callbacks[n_callbacks++];
		*callback = (struct callback){ .function = function };
	}
	return callback;
}

// Most of these functions are static, so they are looked up by name, once.
bool sect_is_one_of(const void *function, const char *const *names, unsigned long *cache)
{
	bool found = false;

	sect_untraced();
	for (int i = 0; names[i]; i++) {
		if (!cache[i])
			cache[i] = kallsyms_lookup_name(names[i]) ?: 1;
		found |= cache[i] == (unsigned long)function;
	}
	return found;
}

static struct sect_context *free_participant(void)
{
	enum sect_thread_kind kind = in_hardirq() ? SECT_THREAD_HARDIRQ : SECT_THREAD_SOFTIRQ;
	struct sect_context **pair = participants[kind - SECT_THREAD_SOFTIRQ];
	u32 ordinal = pair[0] && pair[0]->in_handler;

	if (!pair[ordinal]) {
		pair[ordinal] =
			sect_log_thread(sect_mix(INTERRUPT_SEED + ordinal, kind), kind, NULL);
		sect_shm->threads[pair[ordinal]->thread].ordinal = ordinal;
	}
	return pair[ordinal];
}

static void begin_handler(unsigned int nr, u64 arg, const void *callback, const void *object)
{
	unsigned long flags = sect_enter();
	struct sect_context *context = free_participant();
	struct sect_call *call = sect_log_call(context, nr, arg);
	u64 function = (unsigned long)callback ?: arg;

	sect_interrupt()->context = context;
	context->traced = context->in_handler = true;
	// Its keys must not depend on its CPU, or on which other handlers came before it.
	context->call_key =
		sect_mix(sect_mix(INTERRUPT_SEED, function), add_callback(function)->runs++);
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

	if (sect_run.open) {
		sect_log_return(interrupt->context, 0);
		sect_hand_back(interrupt->context);
	}
	interrupt->context->in_handler = false;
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

static void log_queued(const void *object, const void *function, enum sect_deferral deferral,
		       unsigned long ip)
{
	unsigned long flags = sect_enter();

	if (function)
		add_callback((unsigned long)function);
	sect_leave(flags);
	sect_log_queue(object, function, deferral, ip);
}

void sect_on_call_rcu(const void *head, const void *function, unsigned long ip)
{
	log_queued(head, function, SECT_DEFER_RCU, ip);
}

bool sect_callback_begin(const void *head, const void *function)
{
	if (!sect_run.open || in_task() || !find_callback((unsigned long)function))
		return false;
	begin_handler(SECT_CALL_SOFTIRQ, RCU_SOFTIRQ, function, head);
	return true;
}

// An irq_work is logged as an hrtimer that expires at once, since it runs in the same context.
void sect_on_queue_irq_work(const void *work, const void *function, unsigned long ip)
{
	static const char *const names[] = { "rcu_preempt_deferred_qs_handler",
					     "kick_cpus_irq_workfn", "wake_up_klogd_work_func",
					     NULL };
	static unsigned long addresses[ARRAY_SIZE(names)];

	if (!*sect_untraced_depth() && !sect_is_one_of(function, names, addresses))
		log_queued(work, function, SECT_DEFER_HRTIMER, ip);
}

bool sect_irq_work_begin(const void *work, const void *function)
{
	if (!sect_run.open || !in_hardirq() || sect_hardirq.context ||
	    !find_callback((unsigned long)function))
		return false;
	begin_handler(SECT_CALL_HRTIMER, (unsigned long)function, function, work);
	return true;
}

void sect_callback_end(void)
{
	on_handler_exit(NULL);
}

bool sect_is_timekeeping(const void *function)
{
	static const char *const names[] = {
		"tick_nohz_handler",     "tick_nohz_highres_handler",
		"tick_sched_timer",      "sect_on_alarm",
		"hrtimer_wakeup",        "bpf_timer_cb",
		"sched_rt_period_timer", "dl_task_timer",
		"inactive_task_timer",   "watchdog_timer_fn",
		"process_timeout",       "delayed_work_timer_fn",
		"schedule_page_work_fn", NULL,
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
