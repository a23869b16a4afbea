// SPDX-License-Identifier: GPL-2.0-or-later
// The cursor and the live replayer.
#include <signal.h>

#include "step/landmark.h"
#include "gdb/timeline_private.h"

#define STACK_LINE 64 // gdb reads the stack in aligned lines
#define PAGE_BYTES 4096
// Spares wait at most twice this many instructions behind the cursor: some tens of milliseconds.
#define SPARE_DISTANCE (4U << 20)
#define SPARE_LEAD 4096 // before a call, for a step back from its entry

unsigned timeline_other_thread(const struct timeline *tl)
{
	return tl->run->n_threads;
}

struct sr_error *timeline_check(struct timeline *tl)
{
	return replayer_check(tl->live);
}

void timeline_set_canceller(struct timeline *tl, const struct canceller *canceller)
{
	tl->canceller = *canceller;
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

static struct sr_error *check_events(struct timeline *tl, size_t n_events)
{
	for (size_t i = tl->checked_events; i < n_events; tl->checked_events = ++i) {
		const struct sect_event *seen = &tl->live->shm->events[i];

		if (i >= tl->run->n_events || seen->key != tl->run->events[i].key ||
		    seen->addr != tl->run->events[i].addr)
			return sr_error_new(SR_ERR_INCONCLUSIVE,
					    "the debugged run left the canonical run at event %zu",
					    i);
	}
	return NULL;
}

static struct sr_error *capture_stack(struct timeline *tl, struct moment *moment)
{
	uint64_t base = (moment_sp(moment) - STACK_LINE) & ~(uint64_t)(STACK_LINE - 1);
	// The page after the top of a stack may not be mapped.
	const size_t sizes[] = { MOMENT_STACK_BYTES,
				 MIN(MOMENT_STACK_BYTES, PAGE_BYTES - base % PAGE_BYTES) };

	moment->stack_base = base;
	moment->stack_size = 0;
	for (size_t i = 0; i < G_N_ELEMENTS(sizes) && !moment->stack_size; i++) {
		g_autoptr(sr_error) err = replayer_read(tl->live, base, moment->stack, sizes[i]);

		if (err && err->code != SR_ERR_INPUT)
			return g_steal_pointer(&err);
		moment->stack_size = err ? 0 : sizes[i];
	}
	return NULL;
}

struct sr_error *timeline_capture(struct timeline *tl, struct moment *ret)
{
	const struct sect_status *status = &tl->live->shm->status;
	struct moment moment = {
		.cpu = tl->live->cpu,
		.n_events = status->n_events,
		.n_threads = MIN(status->n_threads, tl->run->n_threads),
	};

	SR_TRY(check_events(tl, moment.n_events));
	SR_TRY(view_identify(tl, &moment));
	SR_TRY(capture_stack(tl, &moment));
	*ret = moment;
	return NULL;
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

struct sr_error *timeline_ask(struct timeline *tl, const char *request, const char **reply)
{
	return replayer_ask(tl->live, request, reply);
}
