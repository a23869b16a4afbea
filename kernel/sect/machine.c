// SPDX-License-Identifier: GPL-2.0-or-later
// The emulated machine: its clock, the doorbell, and the pause for the snapshot.
#include <linux/io.h>
#include <linux/mc146818rtc.h>
#include <asm/apic.h>

#include "state.h"

// Points make a call some 20 times longer in instructions, and QEMU counts a nanosecond for each.
// A program's own timeouts would then fire by accident. So the kernel is told that its TSC
// (tsc_early_khz) and its APIC timer run this many times faster than they do.
static int __init parse_slowdown(char *value)
{
	unsigned int slowdown;

	if (!value || kstrtouint(value, 10, &slowdown))
		return -EINVAL;
	lapic_timer_period = slowdown * (NSEC_PER_SEC / HZ);
	return 0;
}
early_param("sect.slowdown", parse_slowdown);

void sect_ring(void)
{
	for (int i = 0; i < SECT_DOORBELL_BYTES; i++)
		outb(0, SECT_DOORBELL_PORT);
}

// While a guest is stopping, QEMU may or may not move its clock on to the next timer, depending on
// a race between two host threads. With no timer pending, the snapshot is the same every time.
void sect_pause(void)
{
	unsigned long flags = arch_local_irq_save();
	u32 left = native_apic_mem_read(APIC_TMCCT);

	CMOS_WRITE(RTC_DIV_RESET2, RTC_FREQ_SELECT);
	native_apic_mem_write(APIC_TMICT, 0);
	outb(1, SECT_PAUSE_PORT);
	if (left)
		native_apic_mem_write(APIC_TMICT, left);
	arch_local_irq_restore(flags);
}
