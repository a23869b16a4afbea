// SPDX-License-Identifier: GPL-2.0-or-later
// Ctrl-C as a request: loops poll it, and keep what they have. A second one ends the process.
#pragma once

#include "util/base.h"

/** Catch SIGINT, SIGTERM and SIGHUP, so that blocking calls fail with EINTR. */
void interrupt_init(void);
bool interrupt_pending(void);
/** SR_ERR_INTERRUPTED if an interrupt is pending. */
struct sr_error *interrupt_check(void);
/** Forget the pending interrupt, in order to save results. */
void interrupt_clear(void);
/** Forget a pending Ctrl-C, for a prompt, and say if there was one. Other signals stay pending. */
bool interrupt_take_ctrl_c(void);
