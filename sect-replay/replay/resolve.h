// SPDX-License-Identifier: GPL-2.0-or-later
// The two steps of a replay around its run: from anchors to rules, and from the run to a fidelity.
#pragma once

#include "replay/replay.h"

/** Fill in @replay->switches and @replay->rules for a kernel that is not the trace's build. */
struct sr_error *replay_resolve(struct replay *replay, struct session *session,
				const struct trace *trace);

/**
 * Compare @replay->run with the trace, switch by switch, and set the fidelity. On the trace's
 * @own_build, each switch must be at the very place that its anchor names.
 */
void replay_compare(struct replay *replay, struct session *session, const struct trace *trace,
		    bool own_build);
