// SPDX-License-Identifier: GPL-2.0-or-later
// The cursor, and how the live replayer is brought to it or to another moment.
#include "gdb/timeline_private.h"

// Spares wait at most twice this many instructions behind the cursor: some tens of milliseconds.
#define SPARE_DISTANCE (4U << 20)
#define SPARE_LEAD 4096 // before a call, for a step back from its entry

unsigned timeline_other_thread(const struct timeline *tl)
{
	return tl->run->n_threads;
}

struct timeline_status timeline_status(const struct timeline *tl)
{
	return (struct timeline_status){
		.icount = tl->cursor.cpu.icount,
		.end_icount = tl->recording->end_icount,
		.n_events = tl->cursor.n_events,
		.thread = tl->cursor.thread,
		.has_failure = tl->failure,
		.at_failure = tl->failure && cpu_state_same(&tl->failure->cpu, &tl->cursor.cpu),
		.at_end = tl->cursor.cpu.icount >= tl->recording->end_icount,
	};
}

struct sr_error *timeline_check(struct timeline *tl)
{
	return replayer_check(tl->live);
}

void timeline_set_canceller(struct timeline *tl, const struct canceller *canceller)
{
	tl->canceller = *canceller;
}

struct sr_error *timeline_ask(struct timeline *tl, const char *request, const char **reply)
{
	return replayer_ask(tl->live, request, reply);
}

struct sr_error *timeline_rewind(struct timeline *tl, uint64_t max_icount, size_t max_events)
{
	struct replayer *r = tl->live;

	if (r && !r->tainted && r->cpu.icount <= max_icount &&
	    r->shm->status.n_events <= max_events)
		return NULL;
	SR_TRY(spares_take(tl->spares, max_icount, max_events, &r));
	replayer_destroy(tl->live);
	tl->live = r;
	tl->checked_events = 0;
	return NULL;
}

static struct sr_error *seek(struct timeline *tl, uint64_t icount, uint64_t pc, uint32_t stop_at)
{
	SR_TRY(timeline_rewind(tl, icount - !!icount, stop_at));
	tl->live->shm->stop_at = stop_at;
	return replayer_seek(tl->live, icount, pc, &tl->canceller);
}

struct sr_error *timeline_seek(struct timeline *tl, uint64_t icount, uint64_t pc)
{
	return seek(tl, icount, pc, NO_EVENT);
}

uint32_t timeline_stop_event(struct timeline *tl, const struct moment *moment)
{
	const struct symbol *function = symtab_symbol_at(tl->symtab, moment_pc(moment));

	return function && function->address == tl->at.stop_here ? moment->n_events - 1 : NO_EVENT;
}

struct sr_error *timeline_settle(struct timeline *tl)
{
	if (!tl->live->tainted && cpu_state_same(&tl->live->cpu, &tl->cursor.cpu))
		return NULL;
	return seek(tl, tl->cursor.cpu.icount, moment_pc(&tl->cursor),
		    timeline_stop_event(tl, &tl->cursor));
}

// Most of a replay's time goes into starting the program, so spares wait beyond that if they can.
void timeline_park_spares(struct timeline *tl, uint64_t now)
{
	const uint64_t anchors[] = { tl->first_icount, tl->start_icount };
	uint64_t park = (MAX(now / SPARE_DISTANCE, 1) - 1) * SPARE_DISTANCE;

	for (size_t i = 0; i < G_N_ELEMENTS(anchors); i++)
		if (anchors[i] > SPARE_LEAD && now > anchors[i] - SPARE_LEAD)
			park = MAX(park, anchors[i] - SPARE_LEAD);
	spares_park(tl->spares, park);
}
