// SPDX-License-Identifier: GPL-2.0-or-later
// Taking a struct moment from the live replayer.
#include "gdb/timeline_private.h"

#define STACK_LINE 64 // gdb reads the stack in aligned lines
#define PAGE_BYTES 4096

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
