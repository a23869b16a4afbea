// SPDX-License-Identifier: GPL-2.0-or-later
// A container as a runtime makes one: every namespace new, and a root that is not the guest's.
#pragma once

#include <sys/types.h>

struct container {
	const char *folder; // becomes /sect
	uid_t root; // the first of the guest's user and group ids that it gets
	char **args; // argv[1] onwards
	int n_args;
	/** The container's init. @program is traced, and stopped before its first instruction. */
	void (*supervise)(pid_t program, void *context);
	void *context;
};

/** Returns the pid of its init, which exits with 0 if @supervise returns, and dies with us. */
pid_t container_start(const struct container *container);

/** Report why the experiment proves nothing. */
void trouble(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
/** Report that @what failed with errno, and end this process. */
void give_up(const char *what) __attribute__((noreturn));
/** Print a tab and the start of the line at @text, as a field of a report. */
void print_field(const char *text);
void sleep_ms(unsigned ms);
