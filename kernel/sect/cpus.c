// SPDX-License-Identifier: GPL-2.0-or-later
// Starting the second CPU, and changing between the two. See cpus.h.
#include <linux/cpu.h>
#include <linux/math64.h>
#include <asm/apic.h>
#include <asm/desc.h>
#include <asm/msr.h>
#include <asm/realmode.h>
#include <asm/smp.h>
#include <asm/special_insns.h>
#include <asm/topology.h>
#include <asm/tsc.h>

#include "state.h"

#define SAVED_REGISTERS 6
#define FXSAVE_BYTES 512

bool sect_two_cpus;
unsigned int sect_cpu;

// A debugger unwinds a suspended CPU from here: sect_swap() left %r15 to %r12, %rbx, %rbp and its
// return address at this stack pointer.
unsigned long sect_suspended_sp[SECT_CPUS];

static struct logical_cpu {
	u8 fpu[FXSAVE_BYTES] __aligned(16);
	enum sect_cpu_state state;
	bool irqs_on, kicked;
} cpus[SECT_CPUS];

void sect_swap(unsigned long *save_sp, unsigned long sp);
asm(".pushsection .text\n"
    "sect_swap:\n"
    "	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "	mov %rsp, (%rdi)\n"
    "	mov %rsi, %rsp\n"
    "	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "	ret\n"
    ".popsection");

// The kernel's own accessors change their names from release to release.
static __always_inline u64 read_msr(u32 msr)
{
	u32 low, high;

	asm volatile("rdmsr" : "=a"(low), "=d"(high) : "c"(msr));
	return (u64)high << 32 | low;
}

static __always_inline void write_msr(u32 msr, u64 value)
{
	asm volatile("wrmsr" : : "c"(msr), "a"((u32)value), "d"((u32)(value >> 32)) : "memory");
}

// What belongs to one CPU waits in this function's frame, the hook's own share included.
static noinline void change_cpu(void)
{
	unsigned int self = sect_cpu;
	struct desc_struct *gdt_entries = get_cpu_gdt_rw(self);
	const struct desc_ptr writable_gdt = { GDT_SIZE - 1, (unsigned long)gdt_entries };
	const struct sect_interrupt softirq = sect_softirq, hardirq = sect_hardirq;
	const bool live = sect_live;
	const u64 gs = read_msr(MSR_GS_BASE), user_gs = read_msr(MSR_KERNEL_GS_BASE);
	const u64 fs = read_msr(MSR_FS_BASE);
	const unsigned long cr2 = native_read_cr2(), cr3 = __native_read_cr3();
	const unsigned long cr4 = native_read_cr4();
	struct desc_ptr gdt, idt;

	native_store_gdt(&gdt);
	store_idt(&idt);
	asm volatile("fxsaveq %0" : "=m"(cpus[self].fpu));

	sect_cpu = !self;
	sect_swap(&sect_suspended_sp[self], sect_suspended_sp[!self]);

	write_msr(MSR_GS_BASE, gs);
	write_msr(MSR_KERNEL_GS_BASE, user_gs);
	write_msr(MSR_FS_BASE, fs);
	if (native_read_cr4() != cr4)
		asm volatile("mov %0, %%cr4" : : "r"(cr4) : "memory");
	if (__native_read_cr3() != cr3)
		native_write_cr3(cr3);
	native_write_cr2(cr2);
	asm volatile("fxrstorq %0" : : "m"(cpus[self].fpu));
	gdt_entries[GDT_ENTRY_TSS].type = DESC_TSS; // ltr refuses one that is marked busy
	native_load_gdt(&writable_gdt);
	asm volatile("ltr %w0" : : "q"(GDT_ENTRY_TSS * 8));
	native_load_gdt(&gdt);
	native_load_idt(&idt);
	sect_softirq = softirq;
	sect_hardirq = hardirq;
	sect_live = live;
}

enum sect_cpu_state sect_other_state(void)
{
	return sect_two_cpus ? cpus[!sect_cpu].state : SECT_CPU_IDLE;
}

static bool is_due(unsigned int cpu)
{
	return (cpus[cpu].kicked && cpus[cpu].state >= SECT_CPU_FROZEN) ||
	       sect_apic_alarm_is_over(cpu) || (cpus[cpu].irqs_on && sect_apic_is_pending(cpu));
}

bool sect_other_is_due(void)
{
	return sect_two_cpus && is_due(!sect_cpu);
}

void sect_cpu_kick(unsigned int cpu)
{
	cpus[cpu].kicked = true;
}

static void suspend(enum sect_cpu_state state, bool irqs_on)
{
	cpus[sect_cpu].state = state;
	cpus[sect_cpu].irqs_on = irqs_on;
	sect_apic_collect(false);
}

void sect_cpu_switch(enum sect_cpu_state state, bool irqs_on)
{
	suspend(state, irqs_on);
	change_cpu();
	sect_apic_deliver();
}

static u64 tsc_after(u64 ns)
{
	return rdtsc() + mul_u64_u32_div(ns, tsc_khz, NSEC_PER_MSEC);
}

void sect_cpu_wait(enum sect_cpu_state state, bool irqs_on, u64 timeout_ns)
{
	unsigned int self = sect_cpu;

	sect_apic_set_alarm(self, timeout_ns ? tsc_after(timeout_ns) : 0);
	suspend(state, irqs_on);
	for (;;) {
		bool other_is_busy = cpus[!self].state < SECT_CPU_FROZEN;

		if (other_is_busy || (!is_due(self) && is_due(!self))) {
			change_cpu();
			break;
		}
		if (is_due(self))
			break;
		sect_apic_collect(true);
	}
	sect_apic_set_alarm(self, 0);
	if (state == SECT_CPU_FROZEN)
		cpus[self].kicked = false;
	sect_apic_deliver();
}

void sect_cpu_sleep(u64 ns)
{
	sect_apic_set_alarm(sect_cpu, tsc_after(ns));
	suspend(SECT_CPU_SPINNING, false);
	while (!sect_apic_alarm_is_over(sect_cpu))
		sect_apic_collect(true);
	sect_apic_set_alarm(sect_cpu, 0);
	sect_apic_deliver();
}

// Stands in for the idle loop's hlt. Returns false if the real one should run.
bool sect_on_idle(void)
{
	if (!sect_two_cpus)
		return false;

	struct logical_cpu *self = &cpus[sect_cpu];

	if (!self->kicked) {
		// Whatever this CPU has done may have ended the other's freeze.
		if (sect_other_state() == SECT_CPU_FROZEN)
			sect_cpu_kick(!sect_cpu);
		sect_cpu_wait(SECT_CPU_IDLE, true, 0);
	}
	if (self->kicked) {
		self->kicked = false;
		sect_need_resched();
	}
	sect_take_interrupts();
	return true;
}

// The real timer serves both CPUs. Returns whether it fired for this one.
bool sect_on_timer_interrupt(void)
{
	if (!sect_two_cpus)
		return true;

	bool own = sect_apic_take_timer();

	if (sect_other_state() < SECT_CPU_BLOCKED || sect_other_is_due())
		sect_cpu_switch(SECT_CPU_LENDING, false);
	return own;
}

// The kernel has prepared the CPU's idle task, and its 64-bit entry needs only a stack to call on.
static int start_cpu(u32 apicid, unsigned long trampoline)
{
	static unsigned long stack[256];
	unsigned long *top = &stack[ARRAY_SIZE(stack) - 2];
	unsigned long flags = arch_local_irq_save();

	*top = (unsigned long)secondary_startup_64;
	sect_suspended_sp[1] = (unsigned long)(top - SAVED_REGISTERS);
	sect_apic_start();
	sect_two_cpus = true;
	arch_local_irq_restore(flags);
	return 0;
}

// A halt would stop both CPUs. The other one is stopped by never running again.
static void stop_other_cpu(void)
{
	sect_two_cpus = false;
}

static void stop_and_wait(int wait)
{
	stop_other_cpu();
}

static bool wants_two __initdata;

static int __init parse_two_cpus(char *value)
{
	wants_two = true;
	return 0;
}
early_param("sect.two_cpus", parse_two_cpus);

void __init sect_add_cpu(void)
{
	if (!wants_two)
		return;
	topology_register_apic(1, 1, true);
	x86_cpuinit.parallel_bringup = false;
	smp_ops.stop_other_cpus = stop_and_wait;
	smp_ops.crash_stop_other_cpus = stop_other_cpu;
	sect_apic_install();
	// Later releases pass a third argument.
	apic_update_callback(wakeup_secondary_cpu_64, (void *)start_cpu);
}

static int __init forbid_hotplug(void)
{
	if (!wants_two)
		return 0;
	if (num_online_cpus() != SECT_CPUS)
		panic("sect: the second CPU did not start");
	cpu_hotplug_disable();
	return 0;
}
late_initcall(forbid_hotplug);
