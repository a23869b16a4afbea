// SPDX-License-Identifier: GPL-2.0-or-later
// What each failed call of a run shows the guest to lack. Whether that matters is for missing.c.
#pragma once

#include <sys/syscall.h>

#include "analysis/feature.h"
#include "run/run.h"

struct missing_feature {
	uint32_t call;
	int error; // of the call, or of its netlink reply
	bool in_reply;
	char *what;
	const char *option;
	const char *remedy; // where no option will do; or NULL
	enum feature_need need;
	const struct sect_call *relied_on_by; // for missing.c to fill in
};

/** A GArray of struct missing_feature, in the order of their calls. @config is as for
 * missing_find(). */
GArray *missing_features_find(const struct run *run, const char *config);

/** Whether @config sets CONFIG_@option to y. Either may be NULL. */
bool config_has(const char *config, const char *option);

/** Whether @call is a system call, and not some other activity. */
static inline bool call_is_system_call(const struct run *run, const struct sect_call *call)
{
	return call->nr < SECT_CALL_WORK && call->thread < run->n_threads;
}

static inline unsigned call_process(const struct run *run, const struct sect_call *call)
{
	return run->threads[call->thread].process;
}

static inline bool call_opens_path(const struct sect_call *call)
{
	return call->nr == SYS_open || call->nr == SYS_openat || call->nr == SYS_openat2 ||
	       call->nr == SYS_creat;
}
