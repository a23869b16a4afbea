// SPDX-License-Identifier: GPL-2.0-or-later
// Schedules that wait to be tried, cheapest first. None comes out twice.
#pragma once

#include "analysis/coverage.h"

struct suggestion {
	GArray *prefix; // struct sect_rule, of which the first @n_prefix count; shared, never
			// changed
	unsigned n_prefix;
	struct sect_rule rule; // follows them, unless its key is 0
	int cost;
	uint64_t site; // where @rule parks. Each try there makes the next dearer. Or 0
	uint64_t pair; // the conflict that it reverses, which is dearer once seen reversed. Or 0
	uint64_t group; // each try in it makes the next a little dearer. Or 0
	bool essential;
};

struct queue;

struct queue *queue_create(struct coverage *coverage);
void queue_destroy(struct queue *queue);

/** A schedule that is already waiting keeps the lower of its two costs. */
void queue_add(struct queue *queue, const struct suggestion *suggestion);
/** INT_MAX if the queue is empty. */
int queue_next_cost(struct queue *queue);
/** A new GArray of struct sect_rule. */
GArray *queue_take(struct queue *queue);
/** How many essential suggestions wait. */
unsigned queue_essentials(const struct queue *queue);
