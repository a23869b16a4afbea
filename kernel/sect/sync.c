// SPDX-License-Identifier: GPL-2.0-or-later
// The events that order one participant after another: wake-ups, queued work and armed timers.
// Wake-ups and timeouts are logged in untraced calls too, since threads are joined in those.
#include <linux/hrtimer.h>
#include <linux/workqueue.h>

#include "state.h"

static void log_sync(struct sect_context *context, struct sect_event event, unsigned long ip)
{
	// What untraced set-up has queued may run later, and needs its cause.
	if (!context || (!sect_run.armed && event.kind != SECT_QUEUE))
		return;

	unsigned long flags = sect_enter();

	sect_log_settle(context);
	sect_locate(context, &event, ip);
	sect_log_event(context, &event);
	sect_leave(flags);
}

static void on_waking(void *data, struct task_struct *task)
{
	sect_adopt(task);

	const struct sect_context *woken = sect_participant(task);
	struct sect_event event = { .addr = (unsigned long)task, .kind = SECT_WAKE };

	if (!woken || woken == sect_running())
		return;
	event.value = woken->thread;
	log_sync(sect_running(), event, _RET_IP_);
}

void sect_log_queue(const void *object, const void *function, enum sect_deferral deferral,
		    unsigned long ip)
{
	struct sect_event event = { .addr = (unsigned long)object,
				    .value = (unsigned long)function,
				    .size = deferral,
				    .kind = SECT_QUEUE };

	log_sync(sect_running(), event, ip);
}

static void on_queue_work(void *data, int cpu, void *pool, struct work_struct *work)
{
	sect_log_queue(work, work->func, SECT_DEFER_WORK, _RET_IP_);
}

// A timer with one of these functions only ends the sleep of the thread that armed it.
static bool is_timeout(const void *function)
{
	static const char *const names[] = { "hrtimer_wakeup", "process_timeout", NULL };
	static unsigned long addresses[ARRAY_SIZE(names)];

	return sect_is_one_of(function, names, addresses);
}

static void set_timeout(s64 ns)
{
	struct sect_context *context = sect_running();

	if (context)
		context->timeout_ns = max_t(s64, ns, 1);
}

static void on_timer_start(void *data, struct timer_list *timer)
{
	struct delayed_work *delayed = container_of(timer, struct delayed_work, timer);

	if (!sect_running())
		return;
	if (timer->function == delayed_work_timer_fn)
		sect_log_queue(&delayed->work, delayed->work.func, SECT_DEFER_WORK, _RET_IP_);
	else if (is_timeout(timer->function))
		set_timeout((long)(timer->expires - jiffies) * TICK_NSEC);
	else if (!sect_is_timekeeping(timer->function))
		sect_log_queue(timer, timer->function, SECT_DEFER_TIMER, _RET_IP_);
}

static void on_hrtimer_start(void *data, struct hrtimer *timer)
{
	if (!sect_running())
		return;

	// Reading the clock is the hook's own doing.
	sect_untraced();
	if (is_timeout(timer->function))
		set_timeout(hrtimer_expires_remaining(timer));
	else if (!sect_is_timekeeping(timer->function))
		sect_log_queue(timer, timer->function, SECT_DEFER_HRTIMER, _RET_IP_);
}

void __init sect_sync_init(void)
{
	sect_probe("sched_waking", on_waking);
	sect_probe("workqueue_queue_work", on_queue_work);
	sect_probe("timer_start", on_timer_start);
	sect_probe("hrtimer_start", on_hrtimer_start);
}
