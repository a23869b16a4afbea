/* SPDX-License-Identifier: GPL-2.0-or-later */
// The second CPU. QEMU records only one virtual CPU, so the kernel's two CPUs are coroutines on it.
// One of them executes, and the other is suspended in sect_cpu_switch() or sect_cpu_wait().
//
// cpus.c changes between them, apic.c divides the one local APIC between them, and freeze.c says
// when they change. Interrupts are off in all that this header declares.
#ifndef SECT_CPUS_H
#define SECT_CPUS_H

#include <linux/types.h>

#define SECT_CPUS 2

// Why a CPU is suspended.
enum sect_cpu_state {
	// It has work of its own, and goes on as soon as the other lets it.
	SECT_CPU_LENDING, // it lets the other take an interrupt
	SECT_CPU_SPINNING, // in cpu_relax()
	SECT_CPU_BLOCKED, // the same, and the log says that its participant waits
	// It goes on only for an interrupt, a kick or a timeout.
	SECT_CPU_FROZEN,
	SECT_CPU_IDLE,
};

extern bool sect_two_cpus; // the second has been started, and the kernel has not stopped it
extern unsigned int sect_cpu; // the one that executes

// Let pending interrupts land. Lockdep must believe that they are on.
static __always_inline void sect_take_interrupts(void)
{
	asm volatile("sti; nop; nop; cli" : : : "memory");
}

// cpus.c
enum sect_cpu_state sect_other_state(void);
/** Whether the other CPU has an interrupt to take, a kick, or a timeout that is over. */
bool sect_other_is_due(void);
/** Make @cpu look again at what it should do. An idle one calls the scheduler. */
void sect_cpu_kick(unsigned int cpu);
/** Run the other CPU until it gives way. @irqs_on says whether this one takes interrupts. */
void sect_cpu_switch(enum sect_cpu_state state, bool irqs_on);
/** Run the other CPU or halt, until this one is due or the other spins. 0 is no timeout. */
void sect_cpu_wait(enum sect_cpu_state state, bool irqs_on, u64 timeout_ns);
/** Halt both CPUs, whatever is pending. */
void sect_cpu_sleep(u64 ns);

// apic.c
void sect_apic_install(void);
void sect_apic_start(void);
/** Take from the real APIC what it holds for this CPU. With @halt, wait for an interrupt first. */
void sect_apic_collect(bool halt);
/** Give the real APIC what is pending for this CPU. */
void sect_apic_deliver(void);
bool sect_apic_is_pending(unsigned int cpu);
/** Have the real timer fire by the TSC value @at, for @cpu's timeout. 0 cancels it. */
void sect_apic_set_alarm(unsigned int cpu, u64 at);
bool sect_apic_alarm_is_over(unsigned int cpu);
/** The real timer has fired. Returns whether this CPU's own timer is due. */
bool sect_apic_take_timer(void);

#endif
