// SPDX-License-Identifier: GPL-2.0-or-later
// Creating a timeline: one pass over the run finds where the calls start and where it fails.
#include <signal.h>

#include "step/landmark.h"
#include "gdb/timeline_private.h"

// A report in code that is not logged has no event, and neither has a program's death by SIGABRT.
// A failure that begins with no report, such as a hang, has no place at all.
static struct sr_error *find_failure(struct timeline *tl, uint32_t event)
{
	const struct run *run = tl->run;
	struct goal goal = { .limit = tl->recording->end_icount };
	struct stop stop;

	if (event < run->n_events)
		goal.event = &event;
	else if (run->title)
		goal.pc = run->report ? tl->at.report_begin : tl->at.group_exit;
	else
		return NULL;
	SR_TRY(timeline_rewind(tl, UINT64_MAX, goal.event ? event : 0));
	do {
		SR_TRY(advance_to(tl, NULL, &goal, &stop));
		goal.leave = true;
	} while (stop.reason == STOP_ARRIVED && goal.pc == tl->at.group_exit &&
		 (uint32_t)tl->live->cpu.reg[REG_DI] != SIGABRT);
	if (stop.reason != STOP_ARRIVED)
		return NULL;
	tl->failure = g_new(struct moment, 1);
	return timeline_capture(tl, tl->failure);
}

static struct sr_error *find_event(struct timeline *tl, uint32_t index, uint64_t *icount)
{
	const struct goal goal = { .event = &index, .limit = tl->recording->end_icount };
	struct stop stop;

	if (tl->live->shm->status.n_events <= index)
		SR_TRY(advance_to(tl, NULL, &goal, &stop));
	*icount = tl->live->cpu.icount;
	return NULL;
}

static struct sr_error *explore(struct timeline *tl)
{
	SR_TRY(replayer_create(tl->recording, false, &tl->live));
	SR_TRY(view_init(tl));
	SR_TRY(timeline_capture(tl, &tl->cursor));
	SR_TRY(find_event(tl, 0, &tl->first_icount));
	SR_TRY(find_event(tl, landmark_start(tl->run), &tl->start_icount));
	timeline_park_spares(tl, tl->start_icount);
	return NULL;
}

struct sr_error *timeline_create(const struct recording *recording, struct symtab *st,
				 size_t failed_at, struct timeline **ret)
{
	g_autoptr(timeline) tl = g_new0(struct timeline, 1);

	tl->recording = recording;
	tl->run = recording->run;
	tl->symtab = st;
	tl->trail = trail_new();
	tl->hit_scans = g_ptr_array_new_with_free_func(hit_scan_free);
	tl->spares = spares_create(recording);
	SR_TRY(explore(tl));
	SR_TRY(find_failure(tl, failed_at));
	*ret = g_steal_pointer(&tl);
	return NULL;
}

void timeline_destroy(struct timeline *tl)
{
	if (!tl)
		return;
	replayer_destroy(tl->live);
	spares_destroy(tl->spares);
	g_free(tl->deferred.moment);
	g_ptr_array_unref(tl->hit_scans);
	g_array_unref(tl->trail);
	g_free(tl->failure);
	g_free(tl);
}
