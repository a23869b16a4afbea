// SPDX-License-Identifier: GPL-2.0-or-later
// Makes a new trace of the failure that an older trace holds.
#pragma once

#include "trace/capture.h"

/** trace_capture() for a new run of @old's program: its policy, seed and data race carry over. */
struct sr_error *trace_recapture(struct session *session, const struct trace *old,
				 const struct run *run, const GArray *rules, struct trace **ret);
