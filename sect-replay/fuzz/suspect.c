// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "fuzz/rng.h"
#include "fuzz/suspect.h"

// Most races that crash use a pointer or an object that has gone, or act on a stale test.
#define POINTER_COST 1
#define SCALAR_COST 2
#define DEADLOCK_COST 1 // two locks are taken in both orders
// A lead that writes does harm only if it leaves things half done.
#define WRITING_LEAD_COST 4
// A lock is no help against what was done before it was taken, such as to find the object.
#define LOCKED_COST 4

bool suspect_is_locked(const struct touch *lead, const struct touch *rival)
{
	return guards_exclude(&lead->guards, &rival->guards, false);
}

static float prior(const struct touch *lead, const struct touch *rival)
{
	bool is_locked = suspect_is_locked(lead, rival);
	float cost = lead->is_pointer || rival->is_pointer ? POINTER_COST : SCALAR_COST;

	if (guards_exclude(&lead->guards, &rival->guards, true))
		return 0;
	if (lead->kind == TOUCH_NESTING)
		return !is_locked && lead->value != rival->value ? DEADLOCK_COST : 0;
	if (rival->kind == TOUCH_FREE)
		return !lead->bounds_use ? 0 : is_locked ? LOCKED_COST : POINTER_COST;
	if (lead->kind == TOUCH_READ && rival->kind == TOUCH_WRITE)
		return is_locked ? LOCKED_COST * cost : cost;
	if (is_locked)
		return 0;
	if (lead->kind == TOUCH_FREE)
		return rival->bounds_use ? WRITING_LEAD_COST : 0;
	return lead->kind == TOUCH_WRITE && rival->kind == TOUCH_READ ? WRITING_LEAD_COST * cost
								      : 0;
}

struct suspect suspect_of(const struct touch *lead, const struct touch *rival)
{
	return (struct suspect){ lead->code,  lead->place,  lead->variety,
				 rival->code, rival->place, prior(lead, rival) };
}

bool suspect_is_silent(const struct touch *lead, const struct touch *rival)
{
	return lead->kind == TOUCH_READ && rival->kind == TOUCH_WRITE && lead->has_value &&
	       rival->has_value && !((lead->value ^ rival->value) & (rival->flipped ?: UINT64_MAX));
}

enum likeness {
	SAME_STATE,
	SAME_PLACES,
	SAME_CODE,
	SAME_LEAD,
	SAME_RIVAL,
	LIKENESSES
};

static uint64_t key_of(const struct suspect *s, enum likeness likeness)
{
	switch (likeness) {
	case SAME_STATE:
		return KEY('v', s->lead_place, s->rival_place, s->variety);
	case SAME_PLACES:
		return KEY('p', s->lead_place, s->rival_place);
	case SAME_CODE:
		return KEY('q', s->lead_code, s->rival_code);
	case SAME_LEAD:
		return KEY('l', s->lead_code);
	default:
		return KEY('o', s->rival_code);
	}
}

double suspect_cost(const struct suspect *suspect, const struct tally *tested)
{
	double turns[LIKENESSES];

	for (int i = 0; i < LIKENESSES; i++)
		turns[i] = 1 + tally_get(tested, key_of(suspect, i));
	return suspect->prior * turns[SAME_STATE] * turns[SAME_STATE] * sqrt(turns[SAME_PLACES]) *
	       turns[SAME_CODE] * sqrt(turns[SAME_LEAD] * turns[SAME_RIVAL]);
}

double suspect_tests(const struct suspect *suspect, const struct tally *tested)
{
	return tally_get(tested, key_of(suspect, SAME_PLACES));
}

void suspects_note_tested(const struct suspect *suspects, unsigned n, struct tally *tested)
{
	g_autoptr(tally) noted = tally_new();

	for (const struct suspect *s = suspects; s < suspects + n; s++)
		for (int i = 0; i < LIKENESSES; i++)
			if (!tally_add(noted, key_of(s, i), 1))
				tally_add(tested, key_of(s, i), 1);
}
