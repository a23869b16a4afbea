// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/effect.h"

#include <sys/wait.h>

#include "analysis/marking.h"
#include "analysis/window.h"

#define MAX_RESULTS 5 // one early difference can change every later call

const char *effect_kind_name(enum effect_kind kind)
{
	static const char *const names[EFFECT_KINDS] = { "crash", "result", "path", "value" };

	return names[kind];
}

static void effect_clear(void *data)
{
	struct effect *effect = data;

	g_free(effect->what);
	g_free(effect->outcomes[0]);
	g_free(effect->outcomes[1]);
}

GArray *effects_new(void)
{
	GArray *effects = g_array_new(false, false, sizeof(struct effect));

	g_array_set_clear_func(effects, effect_clear);
	return effects;
}

void effects_add(GArray *effects, enum effect_kind kind, char *what, char *kept, char *flipped)
{
	struct effect new = { kind, what, { kept, flipped } };
	unsigned at = 0;
	bool known = false;

	array_each(const struct effect, effect, effects) {
		at += effect->kind <= kind;
		known |= streq(effect->what, what);
	}
	if (known || streq(kept, flipped))
		effect_clear(&new);
	else
		g_array_insert_val(effects, at, new);
}

static char *name_call(struct symtab *st, const struct run *run, uint32_t call, const char *verb)
{
	g_autofree char *thread = describe_thread(st, run, run->calls[call].thread);
	g_autofree char *name = describe_call(st, run, call);
	unsigned earlier = run->calls[call].occurrence;

	if (earlier)
		return g_strdup_printf("%s's %s number %u %s", thread, name, earlier + 1, verb);
	return g_strdup_printf("%s's %s %s", thread, name, verb);
}

static char *describe_result(const struct sect_call *call)
{
	if (!(call->flags & SECT_CALL_DONE))
		return g_strdup("not at all");
	if (call_errno(call))
		return g_strdup(strerrorname_np(call_errno(call)) ?: "an error");
	return g_strdup_printf(call->result < 256 ? "%llu" : "%#llx",
			       (unsigned long long)call->result);
}

static const struct sect_call *find_call(const struct run *run, const struct sect_call *call,
					 const struct run *other)
{
	for (const struct sect_call *it = other->calls; it < other->calls + other->n_calls; it++)
		if (it->nr == call->nr && it->occurrence == call->occurrence &&
		    other->threads[it->thread].name == run->threads[call->thread].name)
			return it;
	return NULL;
}

static char *describe_status(int status)
{
	return WIFSIGNALED(status) ? g_strdup_printf("signal %d", WTERMSIG(status))
				   : g_strdup_printf("status %d", WEXITSTATUS(status));
}

static void compare_output(const struct run *kept, const struct run *flipped, GArray *effects)
{
	const char *a = kept->output ?: "", *b = flipped->output ?: "";
	size_t line = 0, i = 0;

	for (; a[i] && a[i] == b[i]; i++)
		line = a[i] == '\n' ? i + 1 : line;
	if (a[i] != b[i])
		effects_add(effects, EFFECT_RESULT, g_strdup("the program prints"),
			    g_strdup_printf("\"%.*s\"", (int)MIN(strcspn(a + line, "\n"), 200),
					    a + line),
			    g_strdup_printf("\"%.*s\"", (int)MIN(strcspn(b + line, "\n"), 200),
					    b + line));
}

static void compare_results(struct symtab *st, const struct run *kept, const struct run *flipped,
			    GArray *effects)
{
	// A budget ends two runs at different calls.
	bool both_ended = kept->end != SECT_END_CALL_BUDGET && flipped->end != SECT_END_CALL_BUDGET;
	unsigned before = effects->len;

	for (uint32_t i = 0; i < kept->n_calls && effects->len < before + MAX_RESULTS; i++) {
		const struct sect_call *call = &kept->calls[i];
		bool own = call->nr < SECT_CALL_WORK && !(call->flags & SECT_CALL_THREAD_SETUP);
		const struct sect_call *twin = own ? find_call(kept, call, flipped) : NULL;

		if (twin && (both_ended || call->flags & twin->flags & SECT_CALL_DONE))
			effects_add(effects, EFFECT_RESULT, name_call(st, kept, i, "returns"),
				    describe_result(call), describe_result(twin));
	}
	if (!both_ended)
		return;
	if (kept->wait_status >= 0 && flipped->wait_status >= 0)
		effects_add(effects, EFFECT_RESULT, g_strdup("the program ends with"),
			    describe_status(kept->wait_status),
			    describe_status(flipped->wait_status));
	compare_output(kept, flipped, effects);
}

// The next access of the call of event @index. How locks and the scheduler get on is left out,
// since that depends on who is parked.
static uint32_t next_step(struct symtab *st, const struct run *run, uint32_t index)
{
	const struct sect_event *from = &run->events[index];

	while ((index = thread_next_event(run, from->thread, index + 1)) < run->n_events) {
		const struct sect_event *event = &run->events[index];

		if (event->call != from->call || event->kind == SECT_LEAVE)
			break;
		if (event_is_access(event) && !(st && access_is_machinery(st, event)))
			return index;
	}
	return NO_EVENT;
}

static char *describe_step(struct symtab *st, const struct run *run, uint32_t index)
{
	return index == NO_EVENT ? g_strdup("its end")
				 : describe_place(st, run, &run->events[index]);
}

static void compare_paths(struct symtab *st, const struct run *kept, uint32_t a,
			  const struct run *flipped, uint32_t b, GArray *effects)
{
	uint32_t call = kept->events[a].call;

	do {
		a = next_step(st, kept, a);
		b = next_step(st, flipped, b);
	} while (a != NO_EVENT && b != NO_EVENT && kept->events[a].pc == flipped->events[b].pc);
	if (a == b && a == NO_EVENT)
		return;

	char *one = describe_step(st, kept, a), *other = describe_step(st, flipped, b);

	// The two paths may part within one line.
	if (streq(one, other)) {
		g_free(other);
		other = g_strdup("another access there");
	}
	effects_add(effects, EFFECT_PATH, name_call(st, kept, call, "goes on to"), one, other);
}

static void compare_side(struct symtab *st, const struct run *run, uint32_t index,
			 const struct run *kept, const struct run *flipped, GArray *effects)
{
	uint32_t a = event_find_again(run, index, kept), b = event_find_again(run, index, flipped);

	if (a == NO_EVENT || b == NO_EVENT || kept->events[a].call == SECT_NO_CALL)
		return;

	const struct sect_event *one = &kept->events[a], *other = &flipped->events[b];

	if ((kept->end != SECT_END_CALL_BUDGET && flipped->end != SECT_END_CALL_BUDGET) ||
	    kept->calls[one->call].flags & flipped->calls[other->call].flags & SECT_CALL_DONE)
		compare_paths(st, kept, a, flipped, b, effects);
	if (one->kind == SECT_READ && one->flags & other->flags & SECT_HAS_VALUE)
		effects_add(effects, EFFECT_VALUE, name_call(st, kept, one->call, "reads"),
			    g_strdup_printf("%#llx", one->value),
			    g_strdup_printf("%#llx", other->value));
}

void effects_compare(struct symtab *st, const struct run *run, const struct race *race,
		     const struct run *kept, const struct run *flipped, GArray *effects)
{
	// A run that failed stopped there, so all that follows would differ too.
	if (kept->title || flipped->title) {
		effects_add(effects, EFFECT_CRASH, g_strdup("the run ends in"),
			    g_strdup(kept->title ?: "no failure"),
			    g_strdup(flipped->title ?: "no failure"));
		return;
	}
	compare_results(st, kept, flipped, effects);
	compare_side(st, run, race->first, kept, flipped, effects);
	compare_side(st, run, race->second, kept, flipped, effects);
}
