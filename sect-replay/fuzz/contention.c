// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/contention.h"

static bool has_place(const struct footprint *footprint, uint32_t place)
{
	array_each(struct touch, touch, footprint->touches)
		if (touch->place == place)
			return true;
	return false;
}

static GPtrArray *find_expected(const struct gap_opts *opts)
{
	const struct footprint *calls = opts->footprints->of_call;
	GPtrArray *conflicts = g_ptr_array_new();

	if (!opts->expected)
		return conflicts;
	array_each(struct touch, write, opts->expected) {
		if (write->kind == TOUCH_WRITE && has_place(&calls[opts->rival], write->place))
			continue;
		array_each(struct touch, touch, calls[opts->lead].touches) {
			if (touch->location == write->location && touch_is_named(touch)) {
				g_ptr_array_add(conflicts, touch);
				g_ptr_array_add(conflicts, write);
			}
		}
	}
	return conflicts;
}

static void note_access(struct contention *c, uint32_t index)
{
	const struct sect_event *event = &c->run->events[index];

	if (event->call != SECT_NO_CALL && event->kind != SECT_LOCK)
		c->last_conflict[event->call] = MAX(c->last_conflict[event->call], index);
}

static void note_conflict(struct contention *c, const struct conflict *conflict)
{
	const struct touch *lead = c->footprints->of_event[conflict->first];
	const struct touch *rival = c->footprints->of_event[conflict->second];

	note_access(c, conflict->first);
	note_access(c, conflict->second);
	if (lead && rival && lead->kind == TOUCH_READ && rival->kind == TOUCH_WRITE &&
	    !suspect_is_silent(lead, rival)) {
		uint32_t *first = &c->first_stale_read[c->run->events[lead->event].call];

		*first = MIN(*first, lead->event);
	}
}

struct contention *contention_create(const struct run *run, const GArray *backtracks,
				     const struct gap_opts *opts)
{
	struct contention *new = g_new(struct contention, 1);

	*new = (struct contention){ run, opts->footprints, g_new0(uint32_t, run->n_calls + 1),
				    g_new(uint32_t, run->n_calls + 1), find_expected(opts) };
	for (size_t i = 0; i < run->n_calls; i++)
		new->first_stale_read[i] = NO_POINT;
	array_each(struct backtrack, backtrack, backtracks)
		note_conflict(new, &backtrack->conflict);
	for (unsigned i = 0; i < new->expected->len; i += 2)
		note_access(new, ((const struct touch *)new->expected->pdata[i])->event);
	return new;
}

void contention_free(struct contention *c)
{
	if (!c)
		return;
	g_free(c->last_conflict);
	g_free(c->first_stale_read);
	g_ptr_array_unref(c->expected);
	g_free(c);
}

bool contention_matters_later(const struct contention *c, const struct touch *lead)
{
	// What a pointer leads to may go with it, in ways that one run does not show.
	return (lead->kind == TOUCH_READ && lead->is_pointer) ||
	       c->last_conflict[c->run->events[lead->event].call] > lead->event;
}

bool contention_is_tested(const struct contention *c, const struct conflict *conflict,
			  const struct gap *gap)
{
	const struct touch *lead = c->footprints->of_event[conflict->first];
	const struct touch *rival = c->footprints->of_event[conflict->second];
	bool after = gap->event > conflict->first;

	if (!lead || !rival || gap->call == SECT_NO_CALL || suspect_is_silent(lead, rival))
		return false;
	if (rival->kind == TOUCH_FREE)
		return !after;
	if (conflict->flags & CONFLICT_COMMON_LOCK)
		return c->first_stale_read[gap->call] < gap->event;
	return after ? contention_matters_later(c, lead) : gap->freezes;
}
