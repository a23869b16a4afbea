# SPDX-License-Identifier: GPL-2.0-or-later
# What runs in the guest: the BPF scheduler, and static programs that become assets.
# executor/*.c is the init, "guest/init". Each folder executor/NAME/ is a program, "guest/NAME".
BPF_CC ?= clang-19
BPFTOOL ?= $(firstword $(wildcard /usr/sbin/bpftool) bpftool)
# Traces are exact only with the same guest programs, so the user's CFLAGS stay out of these.
GUEST_FLAGS := -std=gnu11 -D_GNU_SOURCE -O2 -I. -isystem $(B)/bpf
GUEST_PROGRAMS := $(patsubst executor/%/,%,$(sort $(dir $(wildcard executor/*/*.c))))
GUEST_LINK = $(CC) -static -s -pthread -Wl,--build-id=none -o $@

ASSETS += $(B)/guest/init $(GUEST_PROGRAMS:%=$(B)/guest/%)

$(B)/bpf/scheduler.bpf.o: bpf/scheduler.bpf.c
	@mkdir -p $(@D)
	$(BPF_CC) -target bpf -mcpu=v3 -O2 -g -fdebug-compilation-dir=. \
		-Wall -Wextra -Wno-unused-parameter -Werror -I. -idirafter /usr/include/x86_64-linux-gnu \
		-MMD -MP -c -o $@ $<

$(B)/bpf/scheduler.skel.h: $(B)/bpf/scheduler.bpf.o
	$(BPFTOOL) gen object $(@D)/scheduler.o $<
	$(BPFTOOL) gen skeleton $(@D)/scheduler.o name scheduler >$@

$(B)/executor/scheduler.o: $(B)/bpf/scheduler.skel.h

$(B)/executor/%.o: executor/%.c
	@mkdir -p $(@D)
	$(CC) $(GUEST_FLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

$(B)/guest/init: $(patsubst %.c,$(B)/%.o,$(sort $(wildcard executor/*.c)))
	@mkdir -p $(@D)
	$(GUEST_LINK) $^ -lbpf -lelf -lz -lzstd

define guest_program
$(B)/guest/$1: $(patsubst %.c,$(B)/%.o,$(sort $(wildcard executor/$1/*.c)))
	@mkdir -p $$(@D)
	$$(GUEST_LINK) $$^
endef
$(foreach name,$(GUEST_PROGRAMS),$(eval $(call guest_program,$(name))))
