/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What kernel/insertions puts into the kernel's inline functions. Installed as
 * <linux/sect_inline.h>, which every file includes, so a change here rebuilds the whole kernel.
 * Linker scripts include it too, and know no other form of comment than this.
 */
#if !defined(_LINUX_SECT_INLINE_H) && !defined(__ASSEMBLY__) && !defined(__ASSEMBLER__)
#define _LINUX_SECT_INLINE_H

// False while nothing that runs is traced, which is nearly always.
extern _Bool sect_live;

void __attribute__((preserve_most)) sect_on_preempt_off(void);
void __attribute__((preserve_most)) sect_on_user_access(void);
void __attribute__((preserve_most)) sect_on_unchecked_read(const void *addr);
void __attribute__((preserve_most)) sect_on_relax(void);

// The vDSO and the boot code use the kernel's headers, and are linked without the hook.
#if defined(BUILD_VDSO) || defined(BUILD_VDSO32) || defined(__DISABLE_EXPORTS)
#define sect_is_live() 0
#define sect_relax() ((void)0)
#else
// In assembly, or KASAN would check this load too, and it would be a preemption point.
#define sect_is_live()                                                            \
	({                                                                        \
		_Bool sect_live_;                                                 \
		asm volatile("cmpb $0, sect_live(%%rip)" : "=@ccnz"(sect_live_)); \
		__builtin_expect(sect_live_, 0);                                  \
	})
#define sect_relax() sect_on_relax()
#endif

#define sect_if_live(call)          \
	do {                        \
		if (sect_is_live()) \
			call;       \
	} while (0)

// Interrupt entries add 1 << 16 or more to the preempt count, from code that must call nothing.
#define sect_preempt_off(amount)                             \
	do {                                                 \
		if ((amount) < 1 << 16)                      \
			sect_if_live(sect_on_preempt_off()); \
	} while (0)
#define sect_user_access() sect_if_live(sect_on_user_access())
#define sect_unchecked_read(addr) sect_if_live(sect_on_unchecked_read(addr))

#endif
