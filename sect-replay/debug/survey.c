// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the last hit of some traps before a point: replay the stretch before it, and note each.
// What is found is kept for each trap apart, since gdb's own breakpoints come and go.
#include "debug/timeline_private.h"

// A hit costs a few milliseconds. After this many, skipping ahead is worth a second pass.
#define HOT_HITS 96
#define MIN_SKIP 20000 // instructions
#define MAX_SURVEYS 64

// All hits of one trap from the count @from up to @to.
struct survey {
	struct trap trap;
	uint64_t from, to;
	GArray *hits; // struct hit, in order
};

static void hit_clear(void *hit)
{
	g_free(((struct hit *)hit)->moment);
}

void survey_free(void *survey)
{
	g_array_unref(((struct survey *)survey)->hits);
	g_free(survey);
}

static struct survey *survey_of(struct timeline *tl, const struct trap *trap)
{
	ptr_array_each(struct survey, survey, tl->surveys)
		if (trap_equal(&survey->trap, trap))
			return survey;

	struct survey *survey = g_new0(struct survey, 1);

	survey->trap = *trap;
	survey->hits = g_array_new(FALSE, FALSE, sizeof(struct hit));
	g_array_set_clear_func(survey->hits, hit_clear);
	g_ptr_array_add(tl->surveys, survey);
	return survey;
}

static void begin_surveys(struct timeline *tl, const GArray *traps)
{
	array_each(struct trap, trap, traps) {
		struct survey *survey = survey_of(tl, trap);

		survey->from = survey->to = tl->live->cpu.icount;
		g_array_set_size(survey->hits, 0);
	}
}

static struct sr_error *note_hit(struct timeline *tl, const GArray *traps, const struct stop *stop)
{
	bool after = stop->reason == STOP_TRAP && trap_is_watch(&stop->trap);
	struct moment moment;

	SR_TRY(timeline_capture(tl, &moment));
	// A stop names one trap. Another on the same instruction or bytes may be asked about alone.
	array_each(struct trap, trap, traps) {
		struct hit hit = { moment.cpu.icount - after,
				   { stop->reason, moment.thread, *trap } };
		bool fires = stop->reason == STOP_FREE
				     ? trap_sees_free(trap, &tl->run->events[moment.n_events - 1])
			     : after ? trap_equal(trap, &stop->trap)
				     : !trap_is_watch(trap) && trap->address == stop->trap.address;

		if (!fires)
			continue;
		hit.moment = after ? NULL : g_memdup2(&moment, sizeof(moment));
		g_array_append_val(survey_of(tl, trap)->hits, hit);
	}
	return NULL;
}

// Survey @traps over some stretch that ends at @to. Nothing before *@floor is needed; where hits
// are skipped, that is raised to the last one seen.
static struct sr_error *scan(struct timeline *tl, const GArray *traps, uint64_t *floor, uint64_t to)
{
	// QEMU loses a watchpoint's stop that falls on the limit, so go one further.
	struct goal goal = { .limit = to + 1 };
	struct stop stop = { STOP_TRAP };

	SR_TRY(timeline_rewind(tl, to - 1, SIZE_MAX));
	begin_surveys(tl, traps);
	for (unsigned hits = 1;; hits++) {
		SR_TRY(advance_to(tl, traps, &goal, &stop));
		if (stop.reason == STOP_END)
			break;
		SR_TRY(note_hit(tl, traps, &stop));

		uint64_t now = tl->live->cpu.icount;
		bool unneeded = now + 1 < *floor;

		goal.leave = tl->live->halt != HALT_WATCH;
		if (hits < (unneeded ? HOT_HITS / 8 : HOT_HITS) ||
		    (!unneeded && now + MIN_SKIP > to))
			continue;
		SR_TRY(replayer_seek(tl->live, unneeded ? *floor - 1 : now + (to - now) / 2, 0,
				     &tl->canceller));
		*floor = MAX(*floor, now - 1);
		begin_surveys(tl, traps);
		goal.leave = false;
		hits = 0;
	}
	array_each(struct trap, trap, traps)
		survey_of(tl, trap)->to = to;
	return NULL;
}

// Of two hits at one instruction, the watchpoint's is met first on the way back.
static bool is_later(const struct hit *a, const struct hit *b)
{
	return !b || a->icount > b->icount || (a->icount == b->icount && !a->moment);
}

struct sr_error *survey_last_hit(struct timeline *tl, const GArray *traps, uint64_t floor,
				 uint64_t before, const struct hit **ret)
{
	uint64_t needed = floor;

	*ret = NULL;
	if (tl->surveys->len > MAX_SURVEYS)
		g_ptr_array_set_size(tl->surveys, 0);
	while (traps->len && before > floor && !*ret) {
		g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(struct trap));
		uint64_t from = floor;

		array_each(struct trap, trap, traps) {
			const struct survey *survey = survey_of(tl, trap);

			if (before <= survey->from || before > survey->to)
				g_array_append_val(unknown, *trap);
		}
		if (unknown->len)
			SR_TRY(scan(tl, unknown, &needed, before));
		array_each(struct trap, trap, traps)
			from = MAX(from, survey_of(tl, trap)->from);
		array_each(struct trap, trap, traps) {
			const GArray *hits = survey_of(tl, trap)->hits;

			array_each(struct hit, hit, hits)
				if (hit->icount >= from && hit->icount < before &&
				    is_later(hit, *ret))
					*ret = hit;
		}
		before = from;
	}
	return NULL;
}
