// SPDX-License-Identifier: GPL-2.0-or-later
// System calls and threads with no C library. Its start-up and its threads would make more system
// calls than most programs do.
#ifndef SYZ_SYSTEM_H
#define SYZ_SYSTEM_H

#include <asm/unistd.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <linux/signal.h>
#include <linux/time_types.h>

#include "abi/syz/code.h"

#define STACK_BYTES 16384
#define SET_UP_FAILED 2 // an exit status
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static inline long sys6(long nr, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(nr)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return nr;
}

// sys(close, fd) returns the result, or a negative errno.
#define sys(name, ...) sys_padded(__NR_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define sys_padded(nr, a, b, c, d, e, f, ...) \
	sys6(nr, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

static inline int failed(long result)
{
	return result < 0 && result > -4096;
}

struct text {
	unsigned len;
	char bytes[1024]; // always ends with a NUL
};

static void add_char(struct text *text, char c)
{
	if (text->len < sizeof(text->bytes) - 1)
		text->bytes[text->len++] = c;
	text->bytes[text->len] = 0;
}

static void add_text(struct text *text, const char *more)
{
	while (*more)
		add_char(text, *more++);
}

static void set_text(struct text *text, const char *to)
{
	text->len = text->bytes[0] = 0;
	add_text(text, to);
}

static void add_number(struct text *text, __u64 number, unsigned base, int min_digits)
{
	if (number >= base || min_digits > 1)
		add_number(text, number / base, base, min_digits - 1);
	add_char(text, "0123456789abcdef"[number % base]);
}

// End the process if a step that the program depends on has failed.
static long must(long result, const char *step)
{
	struct text message;

	if (!failed(result))
		return result;
	set_text(&message, step);
	add_text(&message, " failed with errno ");
	add_number(&message, -result, 10, 1);
	add_char(&message, '\n');
	sys(write, 2, message.bytes, message.len);
	return sys(exit_group, SET_UP_FAILED);
}

static long write_file(const char *path, const char *contents)
{
	long fd = sys(open, path, O_WRONLY);
	struct text text;

	if (failed(fd))
		return fd;
	set_text(&text, contents);

	long result = sys(write, fd, text.bytes, text.len);

	sys(close, fd);
	return result;
}

static void set_signal(int signal, void *handler)
{
	// Every handler that returns does so through this.
	__asm__(".pushsection .text.sigreturn, \"ax\"\n"
		".ifndef return_from_signal\n"
		"return_from_signal: mov $15, %eax\n syscall\n"
		".endif\n"
		".popsection");
	extern void return_from_signal(void) __attribute__((visibility("hidden")));
	const struct sigaction action = {
		.sa_handler = handler,
		.sa_flags = SA_SIGINFO | SA_RESTORER,
		.sa_restorer = return_from_signal,
	};

	sys(rt_sigaction, signal, &action, 0, sizeof(action.sa_mask));
}

// The signal goes to this very thread, which thus gets no further.
static void abort_process(void)
{
	long self = sys(gettid);

	set_signal(SIGABRT, SIG_DFL);
	sys(tkill, self, SIGABRT);
	sys(exit_group, 128 + SIGABRT); // the first process of a PID namespace ignores the signal
}

// Sleep while *@word is @value. @ms is 0 for no limit.
static long wait_on(unsigned *word, unsigned value, unsigned ms)
{
	const struct __kernel_timespec limit = { ms / 1000, ms % 1000 * 1000000L };

	return sys(futex, word, FUTEX_WAIT_PRIVATE, value, ms ? &limit : 0);
}

static void wake_all(unsigned *word)
{
	sys(futex, word, FUTEX_WAKE_PRIVATE, __INT_MAX__);
}

static void sleep_ms(unsigned ms)
{
	unsigned never = 0;

	wait_on(&never, 0, ms);
}

// A process starts at most one thread for each call, and one more. Stacks are not reused.
static void start_thread(void (*function)(unsigned), unsigned argument)
{
	static char stacks[CODE_MAX_CALLS + 1][STACK_BYTES] __attribute__((aligned(4096)));
	static unsigned used;
	char *top = stacks[__atomic_fetch_add(&used, 1, __ATOMIC_SEQ_CST)] + STACK_BYTES;
	long result = __NR_clone;

	__asm__ volatile("syscall\n"
			 "test %%eax, %%eax\n"
			 "jnz 1f\n"
			 "mov %%edx, %%edi\n"
			 "call *%%rbx\n"
			 "xor %%edi, %%edi\n"
			 "mov %[exit], %%eax\n"
			 "syscall\n"
			 "1:"
			 : "+a"(result)
			 : "D"(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
			       CLONE_SYSVSEM),
			   "S"(top), "d"(argument), "b"(function), [exit] "i"(__NR_exit)
			 : "rcx", "r11", "memory");
	must(result, "starting a thread");
}

#endif
