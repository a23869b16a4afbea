// SPDX-License-Identifier: GPL-2.0-or-later
// The data area and the results of calls. A program may unmap the area, so faults are skipped.
#ifndef SYZ_MEMORY_H
#define SYZ_MEMORY_H

#include <asm/sigcontext.h>
#include <asm/signal.h>
#include <asm/ucontext.h>
#include <linux/mman.h>

#include "executor/syz/system.h"

static struct {
	volatile __u64 value, known;
} results[CODE_MAX_RESULTS];

// Every access to the data area is this one instruction, so a fault needs no longjmp.
void copy(__u64 to, const void *from, __u64 size);
extern const char copy_begins[], copy_ends[];
__asm__(".pushsection .text\n"
	"copy: mov %rdx, %rcx\n"
	"copy_begins: rep movsb\n"
	"copy_ends: ret\n"
	".popsection");

static void skip_fault(int signal, void *info, struct ucontext *context)
{
	(void)info;
	if (context->uc_mcontext.rip != (__u64)copy_begins)
		sys(exit_group, 128 + signal);
	context->uc_mcontext.rip = (__u64)copy_ends;
}

static void map_data_area(void)
{
	must(sys(mmap, CODE_DATA_BASE, CODE_DATA_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
	     "mapping the data area");
	set_signal(SIGSEGV, skip_fault);
	set_signal(SIGBUS, skip_fault);
}

static inline void store(__u64 to, unsigned size, enum code_format format, __u64 value)
{
	struct text digits;

	if (format == CODE_BIG)
		value = __builtin_bswap64(value) >> (64 - 8 * size);
	if (format == CODE_LITTLE || format == CODE_BIG) {
		copy(to, &value, size);
		return;
	}
	set_text(&digits, format == CODE_HEX ? "0x" : "");
	add_number(&digits, value,
		   format == CODE_HEX     ? 16
		   : format == CODE_OCTAL ? 8
					  : 10,
		   size - digits.len);
	copy(to, digits.bytes, size);
}

static inline __u64 load(__u64 from, unsigned size)
{
	__u64 value = 0;

	copy((__u64)&value, (const void *)from, size);
	return value;
}

static inline void set_result(unsigned slot, __u64 value)
{
	results[slot].value = value;
	results[slot].known = slot;
}

static inline __u64 result_or(unsigned slot, __u64 fallback, __u64 divisor, __u64 addend)
{
	return results[slot].known ? results[slot].value / (divisor ?: 1) + addend : fallback;
}

#endif
