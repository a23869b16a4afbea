// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the last hit of some traps before a point: replay the stretch before it, and note each.
// What is found is kept for each trap apart, since gdb's own breakpoints come and go.
#include "gdb/timeline_private.h"

// A hit costs a few milliseconds. After this many, skipping ahead is worth a second pass.
#define HOT_HITS 96
#define MIN_SKIP 20000 // instructions
#define MAX_HIT_SCANS 64

// All hits of one trap from the count @from up to @to.
struct hit_scan {
	struct trap trap;
	uint64_t from, to;
	GArray *hits; // struct trap_hit, in order
};

static void hit_clear(void *hit)
{
	g_free(((struct trap_hit *)hit)->moment);
}

void hit_scan_free(void *hit_scan)
{
	g_array_unref(((struct hit_scan *)hit_scan)->hits);
	g_free(hit_scan);
}

static struct hit_scan *hit_scan_of(struct timeline *tl, const struct trap *trap)
{
	ptr_array_each(struct hit_scan, hit_scan, tl->hit_scans)
		if (trap_equal(&hit_scan->trap, trap))
			return hit_scan;

	struct hit_scan *hit_scan = g_new0(struct hit_scan, 1);

	hit_scan->trap = *trap;
	hit_scan->hits = g_array_new(FALSE, FALSE, sizeof(struct trap_hit));
	g_array_set_clear_func(hit_scan->hits, hit_clear);
	g_ptr_array_add(tl->hit_scans, hit_scan);
	return hit_scan;
}

static void begin_hit_scans(struct timeline *tl, const GArray *traps)
{
	array_each(struct trap, trap, traps) {
		struct hit_scan *hit_scan = hit_scan_of(tl, trap);

		hit_scan->from = hit_scan->to = tl->live->cpu.icount;
		g_array_set_size(hit_scan->hits, 0);
	}
}

static struct sr_error *note_hit(struct timeline *tl, const GArray *traps, const struct stop *stop)
{
	bool after = stop->reason == STOP_TRAP && trap_is_watch(&stop->trap);
	struct moment moment;

	SR_TRY(timeline_capture(tl, &moment));
	// A stop names one trap. Another on the same instruction or bytes may be asked about alone.
	array_each(struct trap, trap, traps) {
		struct trap_hit hit = { moment.cpu.icount - after,
					{ stop->reason, moment.thread, *trap } };
		bool fires = stop->reason == STOP_FREE
				     ? trap_sees_free(trap, &tl->run->events[moment.n_events - 1])
			     : after ? trap_equal(trap, &stop->trap)
				     : !trap_is_watch(trap) && trap->address == stop->trap.address;

		if (!fires)
			continue;
		hit.moment = after ? NULL : g_memdup2(&moment, sizeof(moment));
		g_array_append_val(hit_scan_of(tl, trap)->hits, hit);
	}
	return NULL;
}

// Scan @traps over some stretch that ends at @to. Nothing before *@floor is needed; where hits
// are skipped, that is raised to the last one seen.
static struct sr_error *scan(struct timeline *tl, const GArray *traps, uint64_t *floor, uint64_t to)
{
	// QEMU loses a watchpoint's stop that falls on the limit, so go one further.
	struct goal goal = { .limit = to + 1 };
	struct stop stop = { STOP_TRAP };

	SR_TRY(timeline_rewind(tl, to - 1, SIZE_MAX));
	begin_hit_scans(tl, traps);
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
		begin_hit_scans(tl, traps);
		goal.leave = false;
		hits = 0;
	}
	array_each(struct trap, trap, traps)
		hit_scan_of(tl, trap)->to = to;
	return NULL;
}

// Of two hits at one instruction, the watchpoint's is met first on the way back.
static bool is_later(const struct trap_hit *a, const struct trap_hit *b)
{
	return !b || a->icount > b->icount || (a->icount == b->icount && !a->moment);
}

struct sr_error *hit_scan_last_hit(struct timeline *tl, const GArray *traps, uint64_t floor,
				   uint64_t before, const struct trap_hit **ret)
{
	uint64_t needed = floor;

	*ret = NULL;
	if (tl->hit_scans->len > MAX_HIT_SCANS)
		g_ptr_array_set_size(tl->hit_scans, 0);
	while (traps->len && before > floor && !*ret) {
		g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(struct trap));
		uint64_t from = floor;

		array_each(struct trap, trap, traps) {
			const struct hit_scan *hit_scan = hit_scan_of(tl, trap);

			if (before <= hit_scan->from || before > hit_scan->to)
				g_array_append_val(unknown, *trap);
		}
		if (unknown->len)
			SR_TRY(scan(tl, unknown, &needed, before));
		array_each(struct trap, trap, traps)
			from = MAX(from, hit_scan_of(tl, trap)->from);
		array_each(struct trap, trap, traps) {
			const GArray *hits = hit_scan_of(tl, trap)->hits;

			array_each(struct trap_hit, hit, hits)
				if (hit->icount >= from && hit->icount < before &&
				    is_later(hit, *ret))
					*ret = hit;
		}
		before = from;
	}
	return NULL;
}
