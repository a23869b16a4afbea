// SPDX-License-Identifier: GPL-2.0-or-later
// A failure that an interrupted triage had found already. A second search, with less time or on a
// busier machine, might not find it again, so the next triage goes on from its trace.
#pragma once

#include "triage/reproduce.h"

/** Save the result with a note that the next trace in the crash's folder will be that of @hit. */
struct sr_error *saved_hit_announce(const struct reproduction *reproduction, const struct hit *hit);
/** *@ret is the announced hit, or NULL if there is none or its trace does not fail here. */
struct sr_error *saved_hit_load(const struct reproduction *reproduction, struct hit **ret);
