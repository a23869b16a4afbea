// SPDX-License-Identifier: GPL-2.0-or-later
// A gap is a place to park a thread so that another runs between two of its conflicting accesses.
#pragma once

#include "analysis/backtrack.h"
#include "fuzz/predict.h"
#include "fuzz/suspect.h"

#define GAP_PARTNERS 6
#define GAP_SUSPECTS 24

struct gap {
	struct sect_rule rule;
	uint32_t event, call; // the point, and the call that it is in
	uint32_t pc, place; // of the conflicting access beside it
	uint64_t stack; // the hash of that access's callers
	bool after; // that access has been made
	bool freezes; // the thread cannot be preempted there, so the run needs the second CPU
	unsigned n_suspects;
	struct suspect suspects[GAP_SUSPECTS]; // that its run would test
	unsigned n_partners;
	uint32_t partners[GAP_PARTNERS]; // the places of some accesses that it conflicts with
};

struct gap_opts {
	const struct order *order;
	struct internals *internals;
	uint32_t from; // earlier events are no points
	bool two_cpus;
	const struct footprints *footprints;
	const struct tally *tested;
	// The pairs_writes() of the run's call @rival, from a sequential run; or NULL. It may
	// have left that undone here only because the call @lead came first.
	const GArray *expected;
	uint32_t lead, rival;
};

/** A GArray of struct gap, with each point once. @backtracks are from feedback_backtracks(). */
GArray *gaps_find(const struct run *run, const GArray *backtracks, const struct gap_opts *opts);

/** gap_tally.c: what the predictor knows of @gap as the @depth'th preemption, given the gaps @tried
 * so far. */
struct features gap_features(const struct gap *gap, unsigned depth, const struct tally *tried);
/** That of its cheapest suspect, or INFINITY. */
double gap_cost(const struct gap *gap, const struct tally *tried);
void gap_note_tried(const struct gap *gap, unsigned depth, struct tally *tried);
/** Its run showed so many new @orders. */
void gap_note_shown(const struct gap *gap, unsigned orders, struct tally *tried);
