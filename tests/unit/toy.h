// SPDX-License-Identifier: GPL-2.0-or-later
// The toy kernel in tests/unit/toy, and logs written by hand against it.
#pragma once

#include "analysis/describe.h"

#define TOY_VMLINUX "build/toy/vmlinux"
#define TOY_SOURCE "tests/unit/toy"
#define TOY_OBJECT 0xffff888000001000ULL

/** cmocka's group set-up and tear-down: the state is the toy's symtab. */
int toy_open(void **state);
int toy_close(void **state);

/** The return address of the last call in @function from the line that has "@" and @tag. */
uint64_t toy_pc(struct symtab *st, const char *function, const char *tag);

/** An empty log with a main thread and its two children, each of which has entered one call. */
struct run *toy_run(void);
/** Append a preemptible event. The pointer is good until the next one is added. */
struct sect_event *toy_event(struct run *run, unsigned thread, enum sect_event_kind kind,
			     uint64_t pc, uint64_t address, uint32_t size);
/** Have the thread of event @parked preempted just before it, after @index events. */
void toy_preempt(struct run *run, size_t index, size_t parked);
