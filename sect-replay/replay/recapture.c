// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/recapture.h"

#include "trace/anchor.h"
#include "trace/capture.h"
#include "replay/same_failure.h"

struct sr_error *trace_recapture(struct session *session, const struct trace *old,
				 const struct run *run, const GArray *rules, struct trace **ret)
{
	SR_TRY(trace_capture(session, run, rules, old->policy, old->seed, ret));

	g_autoptr(anchor_index) index = anchor_index_new(session->symtab, run);
	const struct sect_event *first, *second;

	if (!anchor_find_race(index, old->race, &first, &second))
		return NULL;
	// What was confirmed on one kernel is only likely on another.
	if (first < second || old->outcome.flags & TRACE_DATA_RACE)
		trace_set_race(*ret, session, run, (uint32_t)(MIN(first, second) - run->events),
			       (uint32_t)(MAX(first, second) - run->events),
			       old->race_confirmed && streq(old->kernel.id, (*ret)->kernel.id));

	g_autofree char *title = run->report ? NULL : trace_data_race_title(session, old, run);

	if (title)
		trace_set_data_race(*ret, title);
	return NULL;
}
