// SPDX-License-Identifier: GPL-2.0-or-later
// A campaign's figures, over all the times that it was resumed.
#pragma once

#include "fuzz/predict.h"
#include "util/json.h"

struct sample {
	uint64_t seconds, runs, edges, orders;
};

typedef struct stats {
	uint64_t milliseconds;
	uint64_t sequential_runs, concurrent_runs, concurrent_programs;
	uint64_t troubled_runs; // that hung, lost control or overran a budget
	uint64_t failures;
	uint64_t target_runs; // that reached the target
	uint64_t unreadable_seeds, refused_calls; // of programs from elsewhere
	uint64_t programs, edges, orders, clusters; // as of now
	struct predictor_counts predictor;
	GArray *history; // struct sample
} stats;

static inline uint64_t stats_runs(const struct stats *stats)
{
	return stats->sequential_runs + stats->concurrent_runs;
}

/** Add the present figures to the history, which is thinned as it grows. */
void stats_sample(struct stats *stats);
json_t *stats_to_json(const struct stats *stats);
/** Take over the figures of an earlier stats_to_json(). What is missing stays as it is. */
void stats_from_json(struct stats *stats, const json_t *json);
/** An SVG picture of the edges and the orders over time. */
char *stats_plot(const struct stats *stats);
