// SPDX-License-Identifier: GPL-2.0-or-later
// What the two orders of a data race came to, for people and for programs.
#pragma once

#include "replay/both_orders.h"
#include "util/json.h"

/** A paragraph. @saved is the trace of the run that failed, or NULL. */
char *both_orders_text(const struct both_orders *orders, const char *saved);
json_t *both_orders_json(const struct both_orders *orders, const char *saved);
