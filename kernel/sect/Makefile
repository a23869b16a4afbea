# SPDX-License-Identifier: GPL-2.0-or-later
# KASAN's checks call the hook, so the hook has none of its own.
KASAN_SANITIZE := n
KCOV_INSTRUMENT := n
UBSAN_SANITIZE := n
ccflags-y += -I$(src) -std=gnu11 -Wno-declaration-after-statement

# These two change stacks and handle interrupts by themselves.
OBJECT_FILES_NON_STANDARD_apic.o := y
OBJECT_FILES_NON_STANDARD_cpus.o := y

obj-y += calls.o device.o freeze.o interrupts.o kthreads.o log.o machine.o observe.o run.o switch.o
obj-y += sync.o threads.o

ifdef CONFIG_SCHED_CLASS_EXT
obj-y += apic.o cpus.o modules.o sched_ext.o
else
obj-y += builtin.o one_cpu.o
endif
