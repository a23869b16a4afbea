// SPDX-License-Identifier: GPL-2.0-or-later
// Does this data race matter? Run its two accesses back to back in both orders, and compare.
#pragma once

#include "analysis/effect.h"
#include "run/session.h"

typedef struct both_orders {
	char *threads[2]; // of the race's first access, and of its second
	GArray *effects; // struct effect, the gravest first
	char *unknown; // why the two orders could not be compared, or NULL
	// A run that failed, for a trace of its own; or NULL.
	struct run *failed;
	GArray *failed_rules;
	unsigned runs;
} both_orders;
void both_orders_free(struct both_orders *orders);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(both_orders, both_orders_free)

/** @race is one that data_races_find() gave for @run, which is canonical in @session. */
struct sr_error *both_orders_run(struct session *session, const struct run *run,
				 const struct race *race, struct both_orders **ret);

/** The name of the gravest effect, or else "nothing-seen" or "unknown". It is never "benign". */
const char *both_orders_verdict(const struct both_orders *orders);
