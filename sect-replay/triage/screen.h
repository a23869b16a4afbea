// SPDX-License-Identifier: GPL-2.0-or-later
// Run each of a log's programs once, to see which of them come near the crash.
#pragma once

#include "run/session.h"
#include "syz/table.h"
#include "triage/candidate.h"

/**
 * Raise the score of each suspect by how much of the report's stacks it runs, and sort them. Stops
 * at @deadline, a time of g_get_monotonic_time(). *@ret is for candidates_make(), and must not
 * outlive @session.
 */
struct sr_error *screen_suspects(struct session *session, const struct syz_table *table,
				 struct ranking *ranking, int64_t deadline, GHashTable **ret);
