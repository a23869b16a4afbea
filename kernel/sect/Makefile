# SPDX-License-Identifier: GPL-2.0-or-later
# KASAN's checks call the hook, so the hook has none of its own.
KASAN_SANITIZE := n
KCOV_INSTRUMENT := n
UBSAN_SANITIZE := n
ccflags-y += -I$(src)

# These two change stacks and handle interrupts by themselves.
OBJECT_FILES_NON_STANDARD_apic.o := y
OBJECT_FILES_NON_STANDARD_cpus.o := y

obj-y += apic.o calls.o cpus.o device.o freeze.o interrupts.o kthreads.o log.o machine.o modules.o
obj-y += observe.o run.o switch.o sync.o threads.o
