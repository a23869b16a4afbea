// SPDX-License-Identifier: GPL-2.0-or-later
// A new trace of an old one's failure.
#pragma once

#include "trace/capture.h"

/** trace_capture() for a new run of @old's program: its policy, seed and data race carry over. */
struct sr_error *trace_recapture(struct session *session, const struct trace *old,
				 const struct run *run, const GArray *rules, struct trace **ret);
