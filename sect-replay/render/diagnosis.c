// SPDX-License-Identifier: GPL-2.0-or-later
// A paragraph for each kind of bug, which can open a commit message.
#include "render/description.h"

// In these texts, {t0} is the thread of the diagnosis's event 0, {f0} its function, {k0} its kind,
// {o0} what it touches, {v0} its value, {l0} its lock, and {d0} what it does for a callback.
static const struct {
	const char *name, *heading, *text;
} kinds[BUG_KINDS] = {
	[BUG_LOST_WAKE_UP] = { "lost-wake-up", "A lost wake-up",
			       "{t0} reads {o0} in {f0} before {t1} writes it in {f1}. {t2} goes to "
			       "sleep in {f2}, and the other call ends without waking it." },
	[BUG_COUNT_FROM_ZERO] = { "count-from-zero", "A count that rises from zero",
				  "{t0} drops {o0} to 0 in {f0}. {t1} raises it to 1 again in {f1}, "
				  "and {t2} then frees the object in {f2}." },
	[BUG_OVERWRITTEN_GUARD] = { "overwritten-guard", "A guard that another call takes down",
				    "{t0} sets {o0} to {v0} in {f0}. While that call is still under "
				    "way, {t1} clears it in {f1}. {t2} then reads 0 in {f2}, and "
				    "goes ahead." },
	[BUG_CALLBACK_OUTLIVES] = { "callback-outlives-object",
				    "A callback that outlives its object",
				    "{t0} {d0} in {f0}. {t1} frees {o1} in {f1} before that callback has finished." },
	[BUG_EARLY_PUBLICATION] = { "early-publication", "Publication before initialisation",
				    "{t0} writes {o0} in {f0}, and sets {o3} only later, in {f3}. In "
				    "between, {t1} sees the first in {f1}, and reads the second in "
				    "{f2} while it is still 0." },
	[BUG_CHECK_THEN_USE] = { "check-then-use", "A check that is stale by the time of its use",
				 "{t0} reads {o0} in {f0}. {t1} then writes it in {f1}. {t2} still goes on to a {k2} in {f2}, which it does not do if that write comes first." },
	[BUG_DIFFERENT_LOCKS] = { "different-locks", "Two different locks",
				  "{t0} {k0}s {o0} in {f0} under {l2}, and {t1} {k1}s it in {f1} under {l3}. No lock is held by both." },
};

// The name of a race's memory is known best from its two sides together.
static char *object_of(const struct explanation *ex, const struct sect_event *event)
{
	char *name = NULL;

	array_each(const struct race, race, ex->races) {
		if (!name && event->kind != SECT_FREE &&
		    (race_first(ex, race) == event || race_second(ex, race) == event))
			name = race_object(ex, race);
	}
	return name ?: describe_object(ex->symtab, ex->run, event) ?:
		g_strdup(event->kind == SECT_FREE ? "its memory" : "a word of unknown type");
}

static char *word_for(const struct explanation *ex, char what, const struct sect_event *event)
{
	g_auto(description) about = description_of(ex, event);

	switch (what) {
	case 't':
		return g_strdup(about.thread);
	case 'f':
		return about.frame ? g_strconcat(telling_frame(&about)->function, "()", NULL)
				   : g_strdup(about.place);
	case 'o':
		return object_of(ex, event);
	case 'v':
		return g_strdup(about.value);
	case 'l':
		return describe_lock(ex->symtab, ex->run, event);
	case 'k':
		return g_strdup(describe_kind(event));
	default:
		return describe_sync(ex->symtab, ex->run, event);
	}
}

static void append_filled(GString *out, const struct explanation *ex,
			  const struct diagnosis *diagnosis, const char *text)
{
	for (const char *at = text; *at; at++) {
		if (*at != '{') {
			g_string_append_c(out, *at);
			continue;
		}

		g_autofree char *word = word_for(ex, at[1], diagnosis->events[at[2] - '0']);

		g_string_append(out, word);
		at += strlen("t0}");
	}
}

const char *diagnosis_name(const struct diagnosis *diagnosis)
{
	return kinds[diagnosis->kind].name;
}

const char *diagnosis_heading(const struct diagnosis *diagnosis)
{
	return kinds[diagnosis->kind].heading;
}

char *diagnosis_text(const struct explanation *ex, const struct diagnosis *diagnosis)
{
	GString *out = g_string_new(NULL);

	append_filled(out, ex, diagnosis, kinds[diagnosis->kind].text);
	if (diagnosis->kind == BUG_LOST_WAKE_UP && diagnosis->events[3])
		append_filled(out, ex, diagnosis, " Its wake-up, in {f3}, came before that sleep.");
	if (diagnosis->kind == BUG_CALLBACK_OUTLIVES)
		append_filled(out, ex, diagnosis,
			      diagnosis->events[2]
				      ? " The callback then uses that memory in {f2}."
				      : " The kernel finds it still pending in the freed memory.");
	return g_string_free(out, false);
}
