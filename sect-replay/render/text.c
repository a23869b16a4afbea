// SPDX-License-Identifier: GPL-2.0-or-later
#include "render/render.h"
#include "analysis/subject.h"
#include "render/description.h"
#include "render/output.h"
#include "util/term.h"
#include "util/wrap.h"

#define TEXT_WIDTH 100
#define MAX_CALLERS 6
#define MAX_CONFLICTS_LISTED 20
#define MAX_PREEMPTIONS_LISTED 8
#define MAX_BLOCKED_LISTED 12

static void add_paragraph(GString *out, const char *indent, const char *text)
{
	g_auto(GStrv) lines = text_wrap(text, TEXT_WIDTH - strlen(indent), 0);

	for (char **line = lines; *line; line++)
		g_string_append_printf(out, "%s%s\n", indent, *line);
}

static void add_frame(GString *out, const char *label, const struct source_frame *frame)
{
	g_autofree char *location = describe_location(frame);

	g_string_append_printf(out, "    %-8s %s%s\n", label, location,
			       frame->inlined ? " [inline]" : "");
}

// The frames below the shown one are helpers: the outermost of them is the one that it names.
static void add_stack(GString *out, const struct description *about)
{
	const struct source_frame *frames = (void *)about->stack->data;
	unsigned shown = 0, count = about->stack->len;

	while (shown < count && !frames_are_same(&frames[shown], about->frame))
		shown++;
	if (shown && shown < count)
		add_frame(out, "through", &frames[shown - 1]);
	if (about->inside && shown && !frames_are_same(about->inside, &frames[shown - 1]))
		add_frame(out, "inside", about->inside);
	for (unsigned i = shown + 1; i < count && i <= shown + MAX_CALLERS; i++) {
		if (frame_is_entry(&frames[i]))
			break;
		add_frame(out, i == shown + 1 ? "from" : "", &frames[i]);
	}
}

static void add_access(GString *out, const struct explanation *ex, const struct sect_event *event)
{
	g_auto(description) about = description_of(ex, event);

	g_string_append_printf(out, "  %s",
			       event != &ex->reported ? about.thread
			       : failure_is_told_by_waits(ex)
				       ? "the task that the kernel reports"
				       : "outside the calls that are logged");
	if (about.call)
		g_string_append_printf(out, ", in %s", about.call);
	if (event_is_access(event) && event->size)
		g_string_append_printf(out, ": %s of %u byte%s", describe_kind(event), event->size,
				       plural(event->size));
	if (event_is_lock(event)) {
		g_autofree char *lock = describe_lock(ex->symtab, ex->run, event);

		g_string_append_printf(out, ": %s %s",
				       event->kind == SECT_LOCK ? "waits for" : "took", lock);
	}
	if (about.value)
		g_string_append_printf(out, ", value %s", about.value);
	if (about.unreached)
		g_string_append(out, " (not reached)");
	g_string_append_printf(out, "\n    %-8s %s\n", "at", about.place);
	if (about.source)
		g_string_append_printf(out, "    %-8s %s\n", "source", about.source);
	if (about.instruction && event_is_access(event))
		g_string_append_printf(out, "    %-8s %s\n", "code", about.instruction->text);
	add_stack(out, &about);
	if (event == &ex->reported)
		return;
	g_string_append_printf(out, "    %-8s %s", "locks", about.locks->len ? "" : "none");
	for (unsigned i = 0; i < about.locks->len; i++)
		g_string_append_printf(out, "%s%s", i ? ", " : "", (char *)about.locks->pdata[i]);
	g_string_append_printf(out, "%s\n",
			       event->flags & SECT_IN_RCU ? "; in an RCU read-side section" : "");
}

static void add_lifetime_event(GString *out, const struct explanation *ex, const char *verb,
			       const struct sect_event *event)
{
	if (!event || is_unreached(ex, event))
		return;

	g_auto(description) about = description_of(ex, event);
	g_autofree char *text = g_strdup_printf("The memory %s by %s, in %s: %s.", verb,
						about.thread, about.call ?: "no call", about.place);

	add_paragraph(out, "  ", text);
}

// A free is worth a line if it came before @event, and is not @told already.
static void add_lifetime(GString *out, const struct explanation *ex, const struct sect_event *event,
			 const struct sect_event *told)
{
	const struct sect_event *freed = earlier_free(ex, event);

	add_lifetime_event(out, ex, "was allocated", event_allocation(ex->run, event));
	if (freed != told)
		add_lifetime_event(out, ex, "was freed", freed);
}

static void add_race(GString *out, const struct explanation *ex, const struct race *race,
		     unsigned number)
{
	g_autofree char *object = race_object(ex, race);
	g_autoptr(GPtrArray) facts = race_facts(ex, race);

	g_string_append_printf(out, "\nRace %u, on %s\n", number,
			       object ?: "memory whose type is not known");
	add_paragraph(out, "  ", race_standing(ex, race));
	g_string_append_c(out, '\n');
	add_access(out, ex, race_first(ex, race));
	add_access(out, ex, race_second(ex, race));
	g_string_append_c(out, '\n');
	ptr_array_each(const char, fact, facts)
		add_paragraph(out, "  ", fact);
	add_lifetime(out, ex, race_second(ex, race), race_first(ex, race));
}

static void add_failure(GString *out, const struct explanation *ex)
{
	const struct sect_event *event = failure_event(ex);

	array_each(struct race, race, ex->races) {
		if (race_second(ex, race) == event) {
			g_string_append_printf(out,
					       "\nThe failure is the second access of race %td.\n",
					       race - (struct race *)(void *)ex->races->data + 1);
			return;
		}
	}
	if (!event || ex->deadlock->len)
		return;
	g_string_append(out, "\nThe failure\n");
	add_access(out, ex, event);
	if (failure_memory(ex))
		add_lifetime(out, ex, failure_memory(ex), NULL);
}

static void add_deadlock(GString *out, const struct explanation *ex)
{
	unsigned count = ex->deadlock->len;

	if (count == 1)
		g_string_append(out,
				"\nDeadlock: a thread waits for a lock that it holds itself\n");
	else
		g_string_append_printf(
			out,
			"\nDeadlock: each of %u threads waits for a lock that the next holds\n",
			count);
	for (unsigned i = 0; i < count; i++) {
		g_autofree char *text = deadlock_sentence(ex, i);

		add_paragraph(out, "  ", text);
	}
	for (unsigned i = 0; i < count; i++) {
		g_string_append_c(out, '\n');
		add_access(out, ex, deadlock_held(ex, i));
		add_access(out, ex, g_array_index(ex->deadlock, struct blocked, i).at);
	}
}

static void add_waits(GString *out, const struct explanation *ex)
{
	unsigned count = ex->blocked->len;

	if (ex->deadlock->len) {
		add_deadlock(out, ex);
		return;
	}
	if (count)
		g_string_append(
			out,
			"\nBlocked at the end, with no cycle among the locks that are logged\n");
	for (unsigned i = 0; i < MIN(count, MAX_BLOCKED_LISTED); i++) {
		g_autofree char *text =
			blocked_sentence(ex, &g_array_index(ex->blocked, struct blocked, i));

		add_paragraph(out, "  ", text);
	}
	if (count > MAX_BLOCKED_LISTED)
		g_string_append_printf(out, "  ... and %u more.\n", count - MAX_BLOCKED_LISTED);
}

static void add_span(GString *out, const struct explanation *ex, const struct span *span)
{
	g_autofree char *thread = thread_label(ex, span->sw->at.thread);
	g_autofree char *call = describe_call(ex->symtab, ex->run, span->sw->at.call);
	g_autoptr(GPtrArray) facts = span_facts(ex, span);

	g_string_append_printf(out, "\nThe window of %s, in %s\n", thread, call ?: "no call");
	ptr_array_each(const char, fact, facts)
		add_paragraph(out, "  ", fact);
}

static void add_schedule(GString *out, const struct explanation *ex)
{
	const struct run *run = ex->run;
	unsigned count = run_preemptions(run), listed = 0;

	g_string_append_printf(out, "\nThe schedule has %u preemption%s\n", count, plural(count));
	for (size_t i = 0; i < run->n_switches && listed < MAX_PREEMPTIONS_LISTED; i++) {
		const struct sect_switch *sw = &run->switches[i];

		if (!run_is_preemption(run, sw))
			continue;

		g_autofree char *text = preemption_sentence(ex, sw);

		add_paragraph(out, "  ", text);
		listed++;
	}
	if (listed < count)
		g_string_append_printf(out, "  ... and %u more.\n", count - listed);
}

static void add_conflict_side(GString *out, const struct explanation *ex,
			      const struct sect_event *event)
{
	g_autofree char *thread = describe_thread(ex->symtab, ex->run, event->thread);
	g_autofree char *place = describe_place(ex->symtab, ex->run, event);

	g_string_append_printf(out, "    %-5s by %s in %s\n", describe_kind(event), thread, place);
}

static void add_conflicts(GString *out, const struct explanation *ex)
{
	unsigned count = ex->races->len;

	if (ex->doubt)
		g_string_append_printf(out, "The run did not fail, but it is inconclusive: %s\n",
				       ex->doubt);
	else
		g_string_append(out, "The trace is clean: its run did not fail.\n");
	if (!count) {
		g_string_append(out, "It saw no conflicts between threads.\n");
		return;
	}
	g_string_append_printf(out,
			       "It saw %u conflict%s between threads (the same bytes, and at least "
			       "one write).\nA conflict is not a bug.\n\n",
			       count, plural(count));
	for (unsigned i = 0; i < MIN(count, MAX_CONFLICTS_LISTED); i++) {
		const struct race *race = &g_array_index(ex->races, struct race, i);
		g_autofree char *object = race_object(ex, race);
		g_autofree char *lock = race_common_lock(ex, race);

		g_string_append_printf(out, "  %s, %s%s\n", object ?: "unknown type",
				       lock ? "both under " : "no common lock", lock ?: "");
		add_conflict_side(out, ex, race_first(ex, race));
		add_conflict_side(out, ex, race_second(ex, race));
	}
	if (count > MAX_CONFLICTS_LISTED)
		g_string_append_printf(out, "  ... and %u more; --json has a longer list.\n",
				       count - MAX_CONFLICTS_LISTED);
}

static void add_diagnoses(GString *out, const struct explanation *ex)
{
	array_each(const struct diagnosis, diagnosis, ex->diagnoses) {
		g_autofree char *text = diagnosis_text(ex, diagnosis);

		g_string_append_printf(out, "\n%s\n", diagnosis_heading(diagnosis));
		add_paragraph(out, "  ", text);
	}
}

static void add_chain(GString *out, const struct explanation *ex)
{
	g_autoptr(GArray) moments = explanation_moments(ex);
	unsigned count = 0;

	array_each(const struct moment, moment, moments) {
		g_autofree char *sentence = moment_sentence(ex, moment);

		if (!sentence)
			continue;

		g_autofree char *text = g_strdup_printf("%u. %s", ++count, sentence);
		g_auto(GStrv) lines = text_wrap(text, TEXT_WIDTH - 2, strcspn(text, " ") + 1);

		if (count == 1)
			g_string_append(out, "\nWhat happens, in order\n");
		for (char **line = lines; *line; line++)
			g_string_append_printf(out, "  %s\n", *line);
	}
}

static void add_story(GString *out, const struct explanation *ex)
{
	g_autofree char *output = output_paragraph(ex->run);

	g_string_append_printf(out, "%s\n", ex->title);
	if (!ex->run->report && output[0])
		g_string_append_printf(out, "\n%s", output);
	add_diagnoses(out, ex);
	if (ex->diagnoses->len || ex->races->len)
		add_chain(out, ex);
	add_waits(out, ex);
	if (!ex->races->len && !ex->deadlock->len && !ex->diagnoses->len)
		g_string_append(out, "\nNo pair of accesses was found whose order decides the "
				     "failure.\n");
	for (unsigned i = 0; i < ex->races->len; i++)
		add_race(out, ex, &g_array_index(ex->races, struct race, i), i + 1);
	array_each(struct span, span, ex->spans)
		add_span(out, ex, span);
	add_failure(out, ex);
	add_schedule(out, ex);
}

char *explanation_text(const struct explanation *ex)
{
	GString *out = g_string_new(NULL);

	if (ex->title) {
		add_story(out, ex);
	} else {
		add_conflicts(out, ex);
		add_waits(out, ex);
	}

	g_autofree char *diagram = explanation_diagram(ex);

	if (diagram[0])
		g_string_append_printf(out, "\n%s", diagram);
	return g_string_free(out, false);
}
