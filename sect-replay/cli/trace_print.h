// SPDX-License-Identifier: GPL-2.0-or-later
// Parts of a trace and of a replay, as the commands print them.
#pragma once

#include "replay/replay.h"
#include "util/json.h"

/** An object, or null if there is no anchor. */
json_t *anchor_json(const struct trace_anchor *anchor);
json_t *trace_switch_json(const struct trace_switch *sw);

/** How each switch matched. Of a long schedule, only the counts and the first that were lost. */
void replay_print_matches(const struct replay *replay, const struct trace *trace);
/** The keys "fidelity", "inexact", "divergence", "searched" and "switches". */
json_t *replay_json(const struct replay *replay, const struct trace *trace);
