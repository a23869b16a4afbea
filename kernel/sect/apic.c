// SPDX-License-Identifier: GPL-2.0-or-later
// Two local APICs on one. The real APIC holds the pending interrupts of the CPU that executes, so
// the processor itself decides where they land, and never does so where they are masked. The other
// CPU's wait in a bitmap. Devices interrupt CPU 0 only.
#include <linux/bitmap.h>
#include <linux/smp.h>
#include <asm/apic.h>
#include <asm/desc.h>
#include <asm/fixmap.h>
#include <asm/msr.h>
#include <asm/tsc.h>

#include "cpus.h"

// QEMU's TSC and APIC timer both count instructions, and the kernel divides the timer's by 16.
#define TSC_PER_COUNT 16
#define FIRST_CPU_VECTOR 0xe0 // those below are the devices'
#define CATCHER_BYTES 32
#define REGISTERS 64

static struct local_apic {
	DECLARE_BITMAP(pending, NR_VECTORS);
	u32 registers[REGISTERS]; // all of CPU 1's, and the timer's of CPU 0
	u64 deadline, period, alarm; // in TSC ticks, or 0
	unsigned int early_eois; // interrupts in service that the real APIC was told are over
	bool timer_due;
} apics[SECT_CPUS];

static u64 programmed; // the TSC value at which the real timer fires, or 0

// The only way to take an interrupt out of an APIC is to let it land. These handlers note it.
static gate_desc catchers_idt[NR_VECTORS] __aligned(16);
DECLARE_BITMAP(sect_caught, NR_VECTORS);
u32 *sect_eoi_register;
extern char sect_catchers[];
asm(".pushsection .text\n"
    ".balign 32\n"
    "sect_catchers:\n"
    ".set vector, 0\n"
    ".rept 256\n"
    "	orb $(1 << (vector % 8)), sect_caught + vector / 8(%rip)\n"
    "	push %rax\n"
    "	mov sect_eoi_register(%rip), %rax\n"
    "	movl $0, (%rax)\n"
    "	pop %rax\n"
    "	iretq\n"
    "	.balign 32\n"
    "	.set vector, vector + 1\n"
    ".endr\n"
    ".popsection");

static void raise_here(int vector)
{
	native_apic_mem_write(APIC_ICR, APIC_DEST_SELF | APIC_DM_FIXED | vector);
}

static void mask_devices(bool masked)
{
	asm volatile("mov %0, %%cr8" : : "r"(masked ? FIRST_CPU_VECTOR / 16 - 1UL : 0UL));
}

static u64 earlier(u64 next, u64 at, u64 now)
{
	return at > now && (!next || at < next) ? at : next;
}

// Mark the timers that are due, and set the real timer to the earliest of the others.
static void update_timers(void)
{
	u64 now = rdtsc(), next = 0;

	for (struct local_apic *local = apics; local < apics + SECT_CPUS; local++) {
		if (local->deadline && local->deadline <= now) {
			local->timer_due = !(local->registers[APIC_LVTT >> 4] & APIC_LVT_MASKED);
			local->deadline = local->period ? now + local->period : 0;
		}
		next = earlier(earlier(next, local->deadline, now), local->alarm, now);
	}
	if (next != programmed)
		native_apic_mem_write(APIC_TMICT,
				      next ? min_t(u64, (next - now) / TSC_PER_COUNT + 1, U32_MAX)
					   : 0);
	programmed = next;
}

void sect_apic_collect(bool halt)
{
	const struct desc_ptr catchers = { sizeof(catchers_idt) - 1, (unsigned long)catchers_idt };
	struct desc_ptr idt;
	int vector;

	mask_devices(false);
	while (native_apic_mem_read(APIC_PROCPRI) >= FIRST_EXTERNAL_VECTOR) {
		native_apic_mem_write(APIC_EOI, 0);
		apics[sect_cpu].early_eois++;
	}
	store_idt(&idt);
	native_load_idt(&catchers);
	if (halt)
		asm volatile("sti; hlt; cli" : : : "memory");
	else
		sect_take_interrupts();
	native_load_idt(&idt);
	if (__test_and_clear_bit(LOCAL_TIMER_VECTOR, sect_caught))
		programmed = U64_MAX;
	for_each_set_bit(vector, sect_caught, NR_VECTORS)
		__set_bit(vector, apics[vector < FIRST_CPU_VECTOR ? 0 : sect_cpu].pending);
	bitmap_zero(sect_caught, NR_VECTORS);
	update_timers();
}

void sect_apic_deliver(void)
{
	struct local_apic *local = &apics[sect_cpu];
	int vector;

	mask_devices(sect_cpu != 0);
	for_each_set_bit(vector, local->pending, NR_VECTORS) raise_here(vector);
	bitmap_zero(local->pending, NR_VECTORS);
	if (local->timer_due)
		raise_here(LOCAL_TIMER_VECTOR);
}

bool sect_apic_is_pending(unsigned int cpu)
{
	const struct local_apic *local = &apics[cpu];

	return local->timer_due || !bitmap_empty(local->pending, NR_VECTORS) ||
	       (local->deadline && local->deadline <= rdtsc());
}

void sect_apic_set_alarm(unsigned int cpu, u64 at)
{
	apics[cpu].alarm = at;
}

bool sect_apic_alarm_is_over(unsigned int cpu)
{
	return apics[cpu].alarm && apics[cpu].alarm <= rdtsc();
}

bool sect_apic_take_timer(void)
{
	struct local_apic *local = &apics[sect_cpu];

	programmed = U64_MAX;
	update_timers();

	bool due = local->timer_due;

	local->timer_due = false;
	return due;
}

static bool is_real(u32 reg)
{
	bool of_timer = reg == APIC_LVTT || reg == APIC_TMICT || reg == APIC_TDCR;

	return !sect_two_cpus || reg == APIC_LVR || reg >> 4 >= REGISTERS ||
	       (!sect_cpu && !of_timer);
}

static u32 read_register(u32 reg)
{
	if (is_real(reg))
		return native_apic_mem_read(reg);
	return reg == APIC_ID ? sect_cpu << 24 : apics[sect_cpu].registers[reg >> 4];
}

static void write_register(u32 reg, u32 value)
{
	if (is_real(reg)) {
		native_apic_mem_write(reg, value);
		return;
	}

	unsigned long flags = arch_local_irq_save();
	struct local_apic *local = &apics[sect_cpu];
	u64 ticks = (u64)value * TSC_PER_COUNT;

	local->registers[reg >> 4] = value;
	if (reg == APIC_TMICT) {
		local->period =
			local->registers[APIC_LVTT >> 4] & APIC_LVT_TIMER_PERIODIC ? ticks : 0;
		local->deadline = value ? rdtsc() + ticks : 0;
		update_timers();
		if (local->timer_due)
			raise_here(LOCAL_TIMER_VECTOR);
	}
	arch_local_irq_restore(flags);
}

static void end_interrupt(void)
{
	if (apics[sect_cpu].early_eois)
		apics[sect_cpu].early_eois--;
	else
		native_apic_mem_write(APIC_EOI, 0);
}

// An NMI only ever asks the other CPU for a backtrace or stops it, and is dropped.
static void send_one(int cpu, int vector)
{
	if (vector == NMI_VECTOR)
		return;
	if (cpu == sect_cpu)
		raise_here(vector);
	else
		set_bit(vector, apics[cpu].pending);
}

static void send_mask(const struct cpumask *mask, int vector)
{
	int cpu;

	for_each_cpu(cpu, mask) send_one(cpu, vector);
}

static void send_mask_but_self(const struct cpumask *mask, int vector)
{
	if (cpumask_test_cpu(!sect_cpu, mask))
		send_one(!sect_cpu, vector);
}

static void send_all_but_self(int vector)
{
	send_mask_but_self(cpu_online_mask, vector);
}

static void send_all(int vector)
{
	send_mask(cpu_online_mask, vector);
}

static void send_self(int vector)
{
	send_one(sect_cpu, vector);
}

void __init sect_apic_install(void)
{
	apic_update_callback(read, read_register);
	apic_update_callback(write, write_register);
	apic_update_callback(eoi, end_interrupt);
	apic_update_callback(send_IPI, send_one);
	apic_update_callback(send_IPI_mask, send_mask);
	apic_update_callback(send_IPI_mask_allbutself, send_mask_but_self);
	apic_update_callback(send_IPI_allbutself, send_all_but_self);
	apic_update_callback(send_IPI_all, send_all);
	apic_update_callback(send_IPI_self, send_self);
}

// CPU 0's timer has been the real one until now.
void sect_apic_start(void)
{
	u32 mode = native_apic_mem_read(APIC_LVTT);

	sect_eoi_register = (u32 *)(APIC_BASE + APIC_EOI);
	for (int vector = FIRST_EXTERNAL_VECTOR; vector < NR_VECTORS; vector++)
		pack_gate(&catchers_idt[vector], GATE_INTERRUPT,
			  (unsigned long)sect_catchers + CATCHER_BYTES * vector, 0, 0, __KERNEL_CS);
	apics[0].registers[APIC_LVTT >> 4] = mode;
	if (mode & APIC_LVT_TIMER_PERIODIC)
		apics[0].period = (u64)native_apic_mem_read(APIC_TMICT) * TSC_PER_COUNT;
	apics[0].deadline = rdtsc() + (u64)native_apic_mem_read(APIC_TMCCT) * TSC_PER_COUNT;
	native_apic_mem_write(APIC_LVTT, LOCAL_TIMER_VECTOR);
	programmed = U64_MAX;
	update_timers();
}
