// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "fuzz/rng.h"
#include "fuzz/predict.h"

#define LEARNING_RATE 0.15
#define SKIP_BELOW 0.2
#define AUDIT_PERCENT 8
#define MIN_AUDITS 20 // fewer say too little of what was skipped

double predict_chance(const struct tally *weights, const struct features *features)
{
	double sum = 0;

	for (unsigned i = 0; i < features->n; i++)
		sum += tally_get(weights, KEY('p', features->keys[i]));
	return 1 / (1 + exp(-sum));
}

enum advice predict_advise(const struct tally *weights, const struct features *features, GRand *rng,
			   struct predictor_counts *counts)
{
	if (predict_chance(weights, features) >= SKIP_BELOW)
		return ADVICE_RUN;
	if (percent(rng, AUDIT_PERCENT))
		return ADVICE_AUDIT;
	counts->skipped++;
	return ADVICE_SKIP;
}

void predict_learn(struct tally *weights, const struct features *features, enum advice advice,
		   bool showed_new, struct predictor_counts *counts)
{
	double step = LEARNING_RATE * (showed_new - predict_chance(weights, features));

	for (unsigned i = 0; i < features->n; i++)
		tally_add(weights, KEY('p', features->keys[i]), step);
	if (advice == ADVICE_AUDIT) {
		counts->audited++;
		counts->audited_new += showed_new;
	} else {
		counts->advised++;
		counts->advised_new += showed_new;
	}
}

double predict_precision(const struct predictor_counts *counts)
{
	return counts->advised ? (double)counts->advised_new / counts->advised : NAN;
}

double predict_recall(const struct predictor_counts *counts)
{
	double missed = counts->audited_new;

	if (!counts->advised_new || (counts->skipped && counts->audited < MIN_AUDITS))
		return NAN;
	if (counts->audited)
		missed += missed / counts->audited * counts->skipped;
	return counts->advised_new / (counts->advised_new + missed);
}
