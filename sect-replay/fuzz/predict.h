// SPDX-License-Identifier: GPL-2.0-or-later
// The chance that a run shows something new, learnt during the campaign (the idea of Snowcat).
//
// The model is a logistic regression over hashed features. Some of the runs that it advises against
// are made anyway, so that it can learn from them and so that its recall is known.
#pragma once

#include "fuzz/tally.h"

#define MAX_FEATURES 12

struct features {
	unsigned n;
	uint64_t keys[MAX_FEATURES];
};

static inline void features_add(struct features *features, uint64_t key)
{
	assert(features->n < MAX_FEATURES);
	features->keys[features->n++] = key;
}

enum advice {
	ADVICE_RUN,
	ADVICE_SKIP,
	ADVICE_AUDIT, // it would be skipped, and is run as a check
};

struct predictor_counts {
	uint64_t advised, advised_new;
	uint64_t skipped, audited, audited_new;
};

double predict_chance(const struct tally *weights, const struct features *features);
enum advice predict_advise(const struct tally *weights, const struct features *features, GRand *rng,
			   struct predictor_counts *counts);
/** Learn from a run that was made on @advice. */
void predict_learn(struct tally *weights, const struct features *features, enum advice advice,
		   bool showed_new, struct predictor_counts *counts);

/** Of the advised runs, the share that showed something new. NAN if there were none. */
double predict_precision(const struct predictor_counts *counts);
/** Of the runs that would have, the share that was advised; estimated from the audits. Or NAN. */
double predict_recall(const struct predictor_counts *counts);
