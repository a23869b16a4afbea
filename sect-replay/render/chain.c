// SPDX-License-Identifier: GPL-2.0-or-later
// The moments of a failure as sentences, each of which tells one event of the log.
#include "analysis/history.h"
#include "render/description.h"

char *moment_object(const struct explanation *ex, const struct moment *moment)
{
	const struct sect_event *event = moment->event;
	char *shared =
		moment->race && event->kind != SECT_FREE
			? race_object(ex, &g_array_index(ex->races, struct race, moment->race - 1))
			: NULL;

	return shared ?: describe_object(ex->symtab, ex->run, event);
}

static bool is_lost_sleep(const struct explanation *ex, const struct sect_event *block,
			  unsigned *waker)
{
	array_each(const struct diagnosis, diagnosis, ex->diagnoses) {
		const struct sect_event *const *events = diagnosis->events;

		if (diagnosis->kind == BUG_LOST_WAKE_UP && events[2] == block) {
			*waker = events[events[0]->thread == block->thread]->thread;
			return true;
		}
	}
	return false;
}

char *sync_deed(const struct explanation *ex, const struct sect_event *event)
{
	const struct sect_event *request =
		event->kind == SECT_BLOCK ? history_request(ex->run, event) : event;
	unsigned waker;

	if (request->kind == SECT_LOCK) {
		g_autofree char *lock = describe_lock(ex->symtab, ex->run, request);

		return g_strconcat(request->size <= SECT_LOCK_RWLOCK_WRITE ? "spins on "
									   : "blocks on ",
				   lock, NULL);
	}
	if (is_lost_sleep(ex, event, &waker)) {
		g_autofree char *thread = thread_label(ex, waker);

		return g_strdup_printf("sleeps, and the call of %s ends without waking it", thread);
	}
	return describe_sync(ex->symtab, ex->run, event);
}

// A race is named after its narrower side, and the value of the other one is not that field's.
static bool is_wider_than_name(const struct explanation *ex, const struct moment *moment)
{
	if (!moment->race)
		return false;

	const struct race *race = &g_array_index(ex->races, struct race, moment->race - 1);

	return moment->event->size > MIN(race_first(ex, race)->size, race_second(ex, race)->size);
}

static char *access_deed(const struct explanation *ex, const struct moment *moment,
			 const struct description *about)
{
	const struct sect_event *event = moment->event;
	g_autofree char *object = moment_object(ex, moment);
	const char *name = object ?: "memory whose type is not known";

	if (about->unreached)
		return g_strdup_printf("has yet to %s %s", describe_kind(event), name);
	if (!about->value || event->kind == SECT_FREE || event == failure_event(ex) ||
	    is_wider_than_name(ex, moment))
		return g_strdup_printf("%ss %s", describe_kind(event), name);
	return g_strdup_printf(event->kind == SECT_READ ? "reads %s from %s" : "writes %s to %s",
			       about->value, name);
}

static char *moment_deed(const struct explanation *ex, const struct moment *moment,
			 const struct description *about)
{
	switch (moment->kind) {
	case MOMENT_RACE:
	case MOMENT_CAUSE:
	case MOMENT_FREE:
	case MOMENT_AGAIN:
		return access_deed(ex, moment, about);
	case MOMENT_SYNC:
	case MOMENT_WAIT:
		return sync_deed(ex, moment->event);
	case MOMENT_PREEMPTION:
		return moment->event->flags & SECT_ATOMIC
			       ? g_strdup_printf("stalls on CPU %u", event_cpu(moment->event))
			       : g_strdup("is preempted");
	case MOMENT_FAULT:
		return g_strdup("fails");
	default:
		return NULL;
	}
}

char *moment_sentence(const struct explanation *ex, const struct moment *moment)
{
	g_auto(description) about = description_of(ex, moment->event);
	g_autofree char *deed = moment_deed(ex, moment, &about);

	if (!deed)
		return NULL;

	g_autofree char *place = about.frame ? describe_location(telling_frame(&about)) : NULL;
	GString *text = g_string_new(NULL);

	if (moment->event == &ex->reported)
		g_string_append(text, "The kernel");
	else if (!about.call || ex->run->threads[moment->event->thread].kind == SECT_THREAD_WORK)
		g_string_append(text, about.thread);
	else
		g_string_append_printf(text, "%s, in %s,", about.thread, about.call);
	g_string_append_printf(text, " %s", deed);
	if (moment->kind != MOMENT_FAULT && moment->event == failure_event(ex))
		g_string_append(text, " and fails");
	if (place)
		g_string_append_printf(text, ": %s", place);
	return g_string_free(g_string_append_c(text, '.'), false);
}
