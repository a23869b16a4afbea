// SPDX-License-Identifier: GPL-2.0-or-later
// What a campaign remembers of the gaps that it has opened.
#include <math.h>

#include "fuzz/rng.h"
#include "fuzz/gaps.h"

// With partner 0, the key is that of the gap against any partner.
static uint64_t tried_key(const struct gap *gap, unsigned depth, uint32_t partner)
{
	return KEY('t', gap->place, gap->after + 2 * gap->freezes, depth, partner);
}

static double tries_at(const struct gap *gap, const struct tally *tried)
{
	return tally_get(tried, KEY('i', gap->pc));
}

struct features gap_features(const struct gap *gap, unsigned depth, const struct tally *tried)
{
	struct features features = { "gap" };
	unsigned untried = 0;

	for (unsigned i = 0; i < gap->n_partners; i++)
		untried += !tally_get(tried, tried_key(gap, depth, gap->partners[i]));
	features_add(&features, "second_gap", depth > 1);
	features_add(&features, "after", gap->after);
	features_add(&features, "freezes", gap->freezes);
	features_add(&features, "holds", !!gap->rule.hold_ms);
	features_add(&features, "locked", !gap->n_suspects);
	features_add_count(&features, "untried_partners", untried);
	features_add_count(&features, "tries_at_place", tally_get(tried, tried_key(gap, depth, 0)));
	features_add_count(&features, "tries_at_pc", tries_at(gap, tried));
	features_add_count(&features, "shown_at_pc", tally_get(tried, KEY('I', gap->pc)));
	return features;
}

double gap_cost(const struct gap *gap, const struct tally *tried)
{
	double least = INFINITY;

	for (unsigned i = 0; i < gap->n_suspects; i++)
		least = fmin(least, suspect_cost(&gap->suspects[i], tried));
	return least;
}

void gap_note_tried(const struct gap *gap, unsigned depth, struct tally *tried)
{
	suspects_note_tested(gap->suspects, gap->n_suspects, tried);
	tally_add(tried, KEY('i', gap->pc), 1);
	tally_add(tried, tried_key(gap, depth, 0), 1);
	for (unsigned i = 0; i < gap->n_partners; i++)
		tally_add(tried, tried_key(gap, depth, gap->partners[i]), 1);
}

void gap_note_shown(const struct gap *gap, unsigned orders, struct tally *tried)
{
	tally_add(tried, KEY('I', gap->pc), orders);
}
