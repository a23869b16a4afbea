// SPDX-License-Identifier: GPL-2.0-or-later
// Hangs and wrong results as failures, for those who ask for that.
#pragma once

#include "run/run.h"

// Flags of a struct sect_scope, so that a trace keeps them. Only the host reads them.
#define RUN_FAIL_ON_EXIT (1U << 8) // an exit status other than 0, or death by a signal
#define RUN_FAIL_ON_HANG (1U << 9) // every thread sleeps, and no timeout is due to wake one

#define RUN_HANG_TITLE "the program hangs"

/** The RUN_FAIL_ON_* flag under which the way that @run ended is a failure, or 0. */
unsigned run_failure_flag(const struct run *run);
/** For runners: give @run the title of a failure, if it is one under the scope's @flags. */
void run_judge(struct run *run, unsigned flags);
