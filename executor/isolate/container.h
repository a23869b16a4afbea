// SPDX-License-Identifier: GPL-2.0-or-later
// A container as a runtime makes one: new namespaces, and a root that has less power than the
// guest's.
#pragma once

#include <sys/types.h>

struct container {
	const char *folder; // becomes /sect
	uid_t root; // the first of the guest's user and group ids that it gets
	char **args; // argv[1] onwards
	int n_args;
	/** The container's init. @program is traced, and stopped before its first instruction. */
	void (*supervise)(pid_t program, int channel, void *context);
	void *context;
	int output; // for the program's stdout and stderr, or 0 to drop them
};

/** The CLONE_NEW* flags of every container from now on. They include PID and mount. */
void container_set_namespaces(unsigned long flags);

/**
 * Returns our end of the init's channel. The container lasts until the run is over: tearing down a
 * network namespace would fill the log.
 */
int container_start(const struct container *container);

/** Let the other end go on. Both of these end the process if that end has gone. */
void channel_tell(int channel);
void channel_await(int channel);

/** Report why the experiment proves nothing. */
void trouble(const char *fmt, ...) __attribute__((format(printf, 1, 2)));
/** Report that @what failed with errno, and end this process. */
void give_up(const char *what) __attribute__((noreturn));
/** Print a tab and the start of the line at @text, as a field of a report. */
void print_field(const char *text);
void sleep_ms(unsigned ms);
