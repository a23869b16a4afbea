# SPDX-License-Identifier: GPL-2.0-or-later
# KASAN's checks call the hook, so the hook has none of its own.
KASAN_SANITIZE := n
KCOV_INSTRUMENT := n
UBSAN_SANITIZE := n
ccflags-y += -I$(src)

obj-y += calls.o device.o interrupts.o log.o machine.o modules.o observe.o run.o switch.o sync.o threads.o
