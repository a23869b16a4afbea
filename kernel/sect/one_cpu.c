// SPDX-License-Identifier: GPL-2.0-or-later
// cpus.h for the releases before sched_ext, whose guests have no second CPU.
#include "state.h"

bool sect_two_cpus;
unsigned int sect_cpu;

enum sect_cpu_state sect_other_state(void)
{
	return SECT_CPU_IDLE;
}

bool sect_other_is_due(void)
{
	return false;
}

void sect_cpu_kick(unsigned int cpu)
{
}

void sect_cpu_switch(enum sect_cpu_state state, bool irqs_on)
{
}

void sect_cpu_wait(enum sect_cpu_state state, bool irqs_on, u64 timeout_ns)
{
}

void sect_cpu_sleep(u64 ns)
{
}
