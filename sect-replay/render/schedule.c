// SPDX-License-Identifier: GPL-2.0-or-later
// Sentences on where threads are parked, where they wait, and what runs in the meantime.
#include "analysis/subject.h"
#include "render/description.h"
#include "analysis/window.h"

#define MAX_CALLS_LISTED 8

// "f (a.c:1)", or "f (a.c:1), under its call of g()". A place in passing is known by its caller.
static char *passing_place(const struct description *about)
{
	if (!about->frame)
		return g_strdup(about->place);

	const struct source_frame *frame = telling_frame(about);
	g_autofree char *location = describe_location(frame);

	if (!about->inside || frame == (void *)about->stack->data || frame == about->frame)
		return g_steal_pointer(&location);
	return g_strdup_printf("%s, under its call of %s()", location, frame[-1].function);
}

static char *place_of(const struct explanation *ex, const struct sect_event *event)
{
	g_auto(description) about = description_of(ex, event);

	return passing_place(&about);
}

char *preemption_sentence(const struct explanation *ex, const struct sect_switch *sw)
{
	const struct run *run = ex->run;
	g_autofree char *thread = thread_label(ex, sw->at.thread);
	g_autofree char *place = place_of(ex, &sw->at);
	g_autofree char *next = describe_thread(ex->symtab, run, sw->to);
	g_autofree char *occasion = describe_occasion(&sw->at);
	GString *text = g_string_new(NULL);

	if (switch_is_freeze(sw))
		g_string_printf(text, "%s is frozen with CPU %u ", thread, event_cpu(&sw->at));
	else
		g_string_printf(text, "%s is parked ", thread);
	if (sw->at.pc)
		g_string_append_printf(text, "before %s in %s", occasion, place);
	else
		g_string_append_printf(text, "at the %s", place);
	if (sw->to != sw->at.thread && sw->to != SECT_NO_THREAD)
		g_string_append_printf(text, ", and %s runs%s", next,
				       switch_is_freeze(sw) ? " on the other CPU" : "");
	if (sw->hold_ms)
		g_string_append_printf(text, ". It is held for %u ms, in which timers can fire",
				       sw->hold_ms);
	if (thread_next_event(run, sw->at.thread, sw->index) >= run->failed_at && run->report)
		g_string_append(text, ". It is still parked at the failure");
	g_string_append_c(text, '.');
	return g_string_free(text, false);
}

// "thread 1, in ioctl,"
static GString *sentence_about(const struct explanation *ex, const struct sect_event *event)
{
	g_autofree char *thread = thread_label(ex, event->thread);
	g_autofree char *call = describe_call(ex->symtab, ex->run, event->call);
	GString *text = g_string_new(thread);

	if (call)
		g_string_append_printf(text, ", in %s,", call);
	return text;
}

static void append_lock(GString *text, const struct explanation *ex, const char *verb,
			const struct sect_event *event, const char *link)
{
	g_autofree char *lock = describe_lock(ex->symtab, ex->run, event);
	g_autofree char *place = place_of(ex, event);

	g_string_append_printf(text, " %s %s%s in %s", verb, lock, link, place);
}

char *blocked_sentence(const struct explanation *ex, const struct blocked *blocked)
{
	GString *text = sentence_about(ex, blocked->at);
	g_autofree char *place = place_of(ex, blocked->holder ?: blocked->at);

	if (blocked->at->kind == SECT_LOCK)
		append_lock(text, ex, "waits for", blocked->at, "");
	else
		g_string_append_printf(text, " sleeps in %s", place);
	if (blocked->holder) {
		g_autofree char *holder = thread_label(ex, blocked->holder->thread);

		g_string_append_printf(text, ". It is held by %s, which took it in %s", holder,
				       place);
	}
	return g_string_free(g_string_append_c(text, '.'), false);
}

const struct sect_event *deadlock_held(const struct explanation *ex, unsigned index)
{
	return g_array_index(ex->deadlock, struct blocked, (index ?: ex->deadlock->len) - 1).holder;
}

const char *deadlock_function(const struct explanation *ex, unsigned index)
{
	g_auto(description) held = description_of(ex, deadlock_held(ex, index));
	g_auto(description) wanted =
		description_of(ex, g_array_index(ex->deadlock, struct blocked, index).at);
	const char *common = NULL;

	for (unsigned i = held.stack->len, j = wanted.stack->len; i-- && j--;) {
		const struct source_frame *a = &g_array_index(held.stack, struct source_frame, i);
		const struct source_frame *b = &g_array_index(wanted.stack, struct source_frame, j);

		if (!streq(a->function, b->function) || frame_is_helper(a))
			break;
		common = frame_is_entry(a) ? NULL : a->function;
	}
	return common;
}

char *deadlock_sentence(const struct explanation *ex, unsigned index)
{
	const struct sect_event *request = g_array_index(ex->deadlock, struct blocked, index).at;
	const char *function = deadlock_function(ex, index);
	GString *text = sentence_about(ex, request);

	append_lock(text, ex, "holds", deadlock_held(ex, index), ", taken");
	append_lock(g_string_append_c(text, ','), ex, "and waits for", request, "");
	if (function)
		g_string_append_printf(text, ". The path to both goes through %s()", function);
	return g_string_free(g_string_append_c(text, '.'), false);
}

bool span_is_user_only(const struct explanation *ex, const struct span *span)
{
	bool any = false;

	array_each(struct sect_event, call, span->meanwhile) {
		if (ex->run->threads[call->thread].kind != SECT_THREAD_TASK)
			continue;
		if (span_call_is_logged(ex->run, call))
			return false;
		any = true;
	}
	return any;
}

static char *bound_fact(const struct explanation *ex, const char *thread,
			const struct sect_event *bound, bool opens)
{
	if (!bound)
		return g_strdup_printf(
			"The failure still shows with %s parked as %s in its call as "
			"it can be.",
			thread, opens ? "early" : "late");

	g_autofree char *place = place_of(ex, bound);
	g_autofree char *occasion = describe_occasion(bound);
	g_autofree char *what = bound->pc ? g_strconcat(occasion, " in ", NULL) : g_strdup("the ");

	return g_strdup_printf("It %s %s%s. With %s parked just %s that, the failure goes.",
			       opens ? "opens after" : "closes with", what, place, thread,
			       opens ? "before" : "after");
}

// "thread 1 (open, close), thread 2 (no system call)"
static char *list_calls(const struct explanation *ex, const struct span *span, bool quiet_too)
{
	GString *text = g_string_new(NULL);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	unsigned last = SECT_NO_THREAD;

	array_each(struct sect_event, call, span->meanwhile) {
		g_autofree char *thread = thread_label(ex, call->thread);
		g_autofree char *name = describe_call(ex->symtab, ex->run, call->call);

		if ((!quiet_too && !span_call_is_logged(ex->run, call)) ||
		    !g_hash_table_add(seen, g_strjoin(" ", thread, name, NULL)))
			continue;
		if (g_hash_table_size(seen) > MAX_CALLS_LISTED)
			return g_string_free(g_string_append(text, "), and more"), false);
		if (call->thread != last)
			g_string_append_printf(text, "%s%s (", text->len ? "), " : "", thread);
		g_string_append_printf(text, "%s%s", call->thread == last ? ", " : "",
				       name ?: "no system call");
		last = call->thread;
	}
	return g_string_free(text->len ? g_string_append_c(text, ')') : text, false);
}

// A new thread cannot even start without a few calls, and those are not logged.
static char *user_memory_fact(const struct span *span)
{
	bool any_call = false;

	array_each(struct sect_event, call, span->meanwhile)
		any_call |= call->call != SECT_NO_CALL;
	if (!any_call && !span->sw->hold_ms)
		return g_strdup("So what changed can only be user memory, as in a double fetch.");
	return g_strdup_printf("The program made no call then, but for set-up and thread plumbing. "
			       "Unless what ran in the kernel%s matters, what changed can only be "
			       "user memory, as in a double fetch.",
			       span->sw->hold_ms ? " or the time that passed" : "");
}

GPtrArray *span_facts(const struct explanation *ex, const struct span *span)
{
	GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
	bool user_only = span_is_user_only(ex, span);
	g_autofree char *thread = thread_label(ex, span->sw->at.thread);
	g_autofree char *calls = list_calls(ex, span, user_only);

	g_ptr_array_add(facts, bound_fact(ex, thread, span->opens, true));
	g_ptr_array_add(facts, bound_fact(ex, thread, span->closes, false));
	g_ptr_array_add(facts, calls[0] ? g_strdup_printf("What ran meanwhile: %s.", calls)
					: g_strdup("Nothing that is logged ran meanwhile."));
	if (user_only)
		g_ptr_array_add(facts, user_memory_fact(span));
	return facts;
}
