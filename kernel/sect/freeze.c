// SPDX-License-Identifier: GPL-2.0-or-later
// A CPU that waits for the other: frozen by the scheduler where its participant cannot be
// preempted, or spinning in cpu_relax(). A spin that nothing can end is reported as a deadlock.
//
// A frozen CPU is one that has become very slow. It holds what it held, and takes interrupts if
// and only if they were unmasked, so the kernel sees nothing that real hardware could not do.
#include <linux/export.h>
#include <linux/hardirq.h>
#include <linux/rcupdate.h>
#include <linux/time64.h>

#include "state.h"

#define PATIENT_RELAXES 4 // a loop that retries a cmpxchg is not waiting for anybody
// In each round, the lock was still taken after the other CPU had done all that it could.
#define HOPELESS_ROUNDS 256
// If the other CPU spins on something that is not a lock, it may yet time out. Give it 8 s.
#define SLOW_ROUNDS 4096
#define SLOW_ROUND_NS (2 * NSEC_PER_MSEC)

static struct spinner {
	struct sect_contention contention;
	unsigned int relaxes;
	bool must_show_stack;
} spinners[SECT_CPUS];

static bool other_spins(void)
{
	return sect_other_state() == SECT_CPU_SPINNING || sect_other_state() == SECT_CPU_BLOCKED;
}

void sect_freeze(struct sect_context *context, unsigned long flags)
{
	bool irqs_on = !arch_irqs_disabled_flags(flags), needed = false;

	context->off_cpu = true;
	spinners[!sect_cpu].relaxes = 0;
	for (bool first = true;; first = false) {
		struct sect_point point = { .thread = context->thread,
					    .op = SECT_OP_THAW,
					    .contended = needed };

		sect_ask(&point);
		if (point.verdict == SECT_GO_ON)
			break;
		if (point.verdict == SECT_SWITCH || first)
			sect_cpu_kick(!sect_cpu);
		sect_cpu_wait(SECT_CPU_FROZEN, irqs_on, point.to);
		needed = other_spins();
		if (irqs_on) {
			trace_hardirqs_on();
			sect_take_interrupts();
			trace_hardirqs_off();
		}
	}
	context->off_cpu = false;
	// If this is an interrupt of the idle task, the scheduler must hear when it is over.
	if (is_idle_task(current))
		sect_cpu_kick(sect_cpu);
}

struct sect_contention sect_contention_begin(const void *lock)
{
	unsigned long flags = arch_local_irq_save();
	struct spinner *self = &spinners[sect_cpu];
	struct sect_contention outer = self->contention;

	self->contention = (struct sect_contention){ .lock = lock };
	arch_local_irq_restore(flags);
	return outer;
}

void sect_contention_end(struct sect_contention outer)
{
	spinners[sect_cpu].contention = outer;
}

// In the words that the kernel's own spinlock debugging once had, which report parsers know.
static void report_deadlock(const void *lock, unsigned long ip)
{
	sect_report_begin(ip);
	spinners[sect_cpu].contention.lock = NULL;
	pr_emerg("BUG: spinlock lockup suspected on CPU#%u, %s/%d\n", sect_cpu, current->comm,
		 current->pid);
	pr_emerg(" lock: %pS, which %s\n", lock,
		 other_spins() ? "stays taken while the other CPU spins too"
			       : "no running CPU will release");
	dump_stack();
	if (other_spins()) {
		spinners[!sect_cpu].must_show_stack = true;
		sect_cpu_switch(SECT_CPU_SPINNING, false);
	}
	panic("spinlock deadlock");
}

static void give_way(struct spinner *self, enum sect_cpu_state state, bool irqs_on)
{
	sect_cpu_switch(state, irqs_on);
	if (!self->must_show_stack)
		return;
	sect_untraced_begin();
	pr_emerg("The other CPU spins here:\n");
	dump_stack();
	panic("spinlock deadlock");
}

static void check_deadlock(struct spinner *self, unsigned long ip)
{
	const struct sect_contention *other = &spinners[!sect_cpu].contention;
	bool is_idle = sect_other_state() == SECT_CPU_IDLE;

	if (!self->contention.lock)
		return;
	if (!is_idle && !other_spins()) {
		self->contention.rounds = 0;
		return;
	}
	if (++self->contention.rounds < HOPELESS_ROUNDS)
		return;
	if (is_idle || (other->lock && other->rounds >= HOPELESS_ROUNDS / 2) ||
	    self->contention.rounds > SLOW_ROUNDS)
		report_deadlock(self->contention.lock, ip);
	sect_cpu_sleep(SLOW_ROUND_NS);
}

// The participant gives way as if it had blocked, so it must not go on merely because the other
// CPU has let this one take an interrupt.
static void block(struct spinner *self, struct sect_context *context, unsigned long ip,
		  unsigned long flags)
{
	bool irqs_on = !arch_irqs_disabled_flags(flags);

	sect_log_spin(context, self->contention.lock, ip);
	context->off_cpu = true;
	preempt_disable();
	for (;;) {
		give_way(self, SECT_CPU_BLOCKED, irqs_on);
		if (sect_other_state() != SECT_CPU_LENDING || !sect_run.open)
			break;
		if (irqs_on)
			sect_take_interrupts();
	}
	preempt_enable_no_resched();
	context->off_cpu = false;
}

static struct sect_context *spinning_participant(void)
{
	struct sect_context *context = sect_running();
	enum sect_cpu_state other = sect_other_state();

	if (other != SECT_CPU_FROZEN && other != SECT_CPU_BLOCKED)
		return NULL;
	return context && !context->off_cpu && rcu_is_watching() ? context : NULL;
}

static void relax(unsigned long ip, unsigned long flags)
{
	struct spinner *self = &spinners[sect_cpu];
	bool irqs_on = !arch_irqs_disabled_flags(flags);

	// The wait may be for the answer to an IPI, which needs no participant to run.
	if (sect_other_state() >= SECT_CPU_BLOCKED && sect_other_is_due()) {
		give_way(self, SECT_CPU_LENDING, irqs_on);
		return;
	}
	if (++self->relaxes < PATIENT_RELAXES)
		return;
	self->relaxes = 0;
	check_deadlock(self, ip);

	struct sect_context *context = spinning_participant();

	if (context)
		block(self, context, ip, flags);
	else if (sect_other_state() != SECT_CPU_IDLE)
		give_way(self, SECT_CPU_SPINNING, irqs_on);
}

// This can be reached from anywhere, lockdep and the idle loop included. So unlike sect_enter(), it
// tells nobody that it turns interrupts off.
void __preserve_most sect_on_relax(void)
{
	if (!sect_two_cpus && !spinners[0].contention.lock)
		return;

	unsigned long flags = arch_local_irq_save();
	bool live = sect_live;

	++*sect_untraced_depth();
	relax(_RET_IP_, flags);
	--*sect_untraced_depth();
	sect_live = live;
	arch_local_irq_restore(flags);
}
EXPORT_SYMBOL(sect_on_relax);
