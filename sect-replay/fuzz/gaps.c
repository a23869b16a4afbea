// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/backtrack.h"
#include "fuzz/rng.h"
#include "fuzz/feedback.h"
#include "fuzz/gaps.h"

#define SUSPECT 16
#define USUAL_TRIES 4 // before and after an access, with either call in the lead
#define WORN_TRIES 16

// The nearest point of the same call at which the thread can be parked, from @index on or back.
static size_t nearest_point(const struct run *run, size_t index, bool after, bool held)
{
	const struct sect_event *access = &run->events[index];
	const struct sect_call *call = &run->calls[access->call];

	for (index += after; index < run->n_events && index >= call->begin;
	     index += after ? 1 : -1) {
		const struct sect_event *event = &run->events[index];

		if (event->thread != access->thread)
			continue;
		// Parking at either end of a call is only another order of whole calls.
		if (event->call != access->call || event->kind == SECT_ENTER ||
		    event->kind == SECT_LEAVE)
			break;
		if (event_is_switchable(event))
			return held || event->flags & SECT_CONTENDED ? index : NO_POINT;
	}
	return NO_POINT;
}

static void add_partner(struct gap *gap, uint32_t place)
{
	for (unsigned i = 0; i < gap->n_partners; i++)
		if (gap->partners[i] == place)
			return;
	if (gap->n_partners < GAP_PARTNERS)
		gap->partners[gap->n_partners++] = place;
}

// Most races free an object that is about to be used, or change a value between two uses of it or
// between its test and what depends on that. Unlocked writes on both sides are mostly counters.
static unsigned suspicion(const struct run *run, const struct conflict *conflict, bool after)
{
	const struct sect_event *own = &run->events[conflict->first];
	const struct sect_event *other = &run->events[conflict->second];

	if (conflict->flags & CONFLICT_COMMON_LOCK)
		return 1;
	if (run->threads[other->thread].kind != SECT_THREAD_TASK)
		return other->kind == SECT_FREE && !after ? SUSPECT : 1;
	if (other->kind == SECT_FREE)
		return after ? 1 : 2 * SUSPECT;
	if (own->kind == SECT_READ)
		return SUSPECT;
	if (own->kind == SECT_LOCK)
		return after ? 1 : 4;
	return other->kind == SECT_READ ? 4 : 2;
}

// Whether no later access conflicts with the same second side.
static bool is_last_use(const GArray *conflicts, const struct conflict *conflict)
{
	const struct conflict *begin = (const void *)conflicts->data, *other = conflict;

	while (other > begin && other[-1].second == conflict->second)
		other--;
	for (; other < begin + conflicts->len && other->second == conflict->second; other++)
		if (other->first > conflict->first)
			return false;
	return true;
}

GArray *gaps_find(const struct run *run, const GArray *conflicts, size_t from)
{
	GArray *gaps = g_array_new(false, false, sizeof(struct gap));
	g_autofree unsigned *at_event = g_new0(unsigned, run->n_events + 1); // an index, plus 1

	array_each(struct conflict, conflict, conflicts) {
		const struct sect_event *first = &run->events[conflict->first];
		const struct sect_event *second = &run->events[conflict->second];
		// A work item may wait for a timer or a grace period, and does not exist until it
		// runs.
		bool held = run->threads[second->thread].kind == SECT_THREAD_WORK;

		// If it frees an object too early, the last use is the one that is surest to
		// suffer.
		if (held && !is_last_use(conflicts, conflict))
			continue;
		for (int after = 0; after < 2; after++) {
			size_t point = nearest_point(run, conflict->first, after, held);

			// Once the partner has run, parking changes nothing.
			if (point == NO_POINT || point < from || point > conflict->second)
				continue;
			if (!at_event[point]) {
				struct gap gap = {
					.rule.key = run->events[point].key,
					.rule.to = held ? 0 : run->threads[second->thread].name,
					.rule.hold_ms = held ? HOLD_PAST_TIMEOUT_MS : 0,
					.event = point,
					.pc = first->pc,
					.place = feedback_place(run, first),
					.after = after
				};

				at_event[point] = g_array_append_val(gaps, gap)->len;
			}

			struct gap *gap = &g_array_index(gaps, struct gap, at_event[point] - 1);

			gap->suspicion = MAX(gap->suspicion, suspicion(run, conflict, after));
			add_partner(gap, feedback_place(run, second));
		}
	}
	return gaps;
}

// With partner 0, the key is that of the gap against any partner.
static uint64_t tried_key(const struct gap *gap, unsigned depth, uint32_t partner)
{
	return KEY('t', gap->place, gap->after, depth, partner);
}

// 0, 1, 2 for 2 and 3, 3 for 4 to 7...
static unsigned magnitude(double count)
{
	return count >= 1 ? g_bit_storage(MIN(count, 64)) : 0;
}

struct features gap_features(const struct gap *gap, unsigned depth, const struct tally *tried)
{
	struct features features = { 0 };
	unsigned untried = 0, least = UINT_MAX;

	for (unsigned i = 0; i < gap->n_partners; i++) {
		unsigned tries =
			magnitude(tally_get(tried, tried_key(gap, depth, gap->partners[i])));

		untried += !tries;
		least = MIN(least, tries);
	}
	features_add(&features, KEY('d', depth));
	features_add(&features, KEY('u', untried, depth));
	features_add(&features, KEY('l', least, depth));
	features_add(&features, KEY('a', magnitude(tally_get(tried, tried_key(gap, depth, 0)))));
	features_add(&features, KEY('k', gap->suspicion, gap->after, !untried));
	features_add(&features, KEY('s', gap->pc, gap->after));
	features_add(&features, KEY('o', gap->partners[0]));
	return features;
}

static double tries_at(const struct gap *gap, const struct tally *tried)
{
	return tally_get(tried, KEY('i', gap->pc));
}

double gap_promise(const struct gap *gap, const struct tally *tried)
{
	return gap->suspicion / (1 + tries_at(gap, tried) / USUAL_TRIES);
}

bool gap_is_fresh_suspect(const struct gap *gap, const struct tally *tried)
{
	// A reference count, say, has a new partner in nearly every program.
	if (tries_at(gap, tried) > WORN_TRIES)
		return false;
	for (unsigned i = 0; gap->suspicion >= SUSPECT && i < gap->n_partners; i++)
		if (!tally_get(tried, tried_key(gap, 1, gap->partners[i])))
			return true;
	return false;
}

void gap_note_tried(const struct gap *gap, unsigned depth, struct tally *tried)
{
	tally_add(tried, KEY('i', gap->pc), 1);
	tally_add(tried, tried_key(gap, depth, 0), 1);
	for (unsigned i = 0; i < gap->n_partners; i++)
		tally_add(tried, tried_key(gap, depth, gap->partners[i]), 1);
}
