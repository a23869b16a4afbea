// SPDX-License-Identifier: GPL-2.0-or-later
// A delay ahead of a statement does what a preemption at that statement's first point does. So each
// preemption is slid to such a point, and a run shows whether the failure survives that.
#include "verify/delay.h"

#include "analysis/describe.h"
#include "kbuild/kernel.h"
#include "verify/statement.h"
#include "verify/race_window.h"
#include "analysis/window.h"
#include "util/file.h"
#include "util/proc.h"
#include "util/term.h"

#define MAX_TRIES 48 // for one preemption
#define MAX_SOURCE_BYTES (16 << 20)

// It may be reached by other paths than the recorded one, where sleeping is not allowed.
#define PREAMBLE                                            \
	"#include <linux/delay.h>\n"                        \
	"#include <linux/rcupdate.h>\n"                     \
	"#define widen_race(ms) do { \\\n"                  \
	"\tif (preemptible() && !rcu_preempt_depth()) \\\n" \
	"\t\tmsleep(ms); \\\n"                              \
	"\telse \\\n"                                       \
	"\t\tmdelay(ms); \\\n"                              \
	"} while (0)\n"

struct delay {
	const char *file; // the symtab's
	unsigned line; // it goes before this one
	unsigned steps;
};

struct planner {
	struct session *session;
	const struct run *run;
	struct failure_test *test;
	GArray *rules; // with the preemptions so far slid to their statements
	GArray *delays;
};

static struct sr_error *read_source(const struct session *session, const char *file, char **ret)
{
	g_autofree char *path = g_build_filename(session->kernel->source_dir, file, NULL);
	g_autoptr(GBytes) bytes = NULL;

	SR_TRY(file_read(path, MAX_SOURCE_BYTES, &bytes));
	*ret = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return NULL;
}

// A header's code is compiled into many places, most of which have no part in the race.
static struct delay delay_before(const struct session *session, const struct source_frame *frame)
{
	g_autofree char *source = NULL;

	if (!frame->file || !g_str_has_suffix(frame->file, ".c") || frame_is_helper(frame))
		return (struct delay){ 0 };

	g_autoptr(sr_error) err = read_source(session, frame->file, &source);
	unsigned line = err ? 0 : statement_start(source, frame->line);

	return (struct delay){ frame->file,
			       line && statement_last_include(source, line) ? line : 0 };
}

static const struct source_frame *from_outside(const GArray *stack, unsigned depth)
{
	return depth < stack->len
		       ? &g_array_index(stack, struct source_frame, stack->len - 1 - depth)
		       : NULL;
}

static bool same_line(const struct source_frame *a, const struct source_frame *b)
{
	return a && b && a->line == b->line && streq(a->function, b->function);
}

static unsigned shared_depth(const GArray *a, const GArray *b)
{
	unsigned depth = 0;

	while (same_line(from_outside(a, depth), from_outside(b, depth)))
		depth++;
	return depth;
}

// The statement that begins between two points of a thread, if one does; else line 0.
static struct delay delay_between(const struct planner *plan, const struct sect_event *previous,
				  const struct sect_event *event)
{
	struct symtab *st = plan->session->symtab;
	g_autoptr(GArray) before = describe_stack(st, plan->run, previous);
	g_autoptr(GArray) stack = describe_stack(st, plan->run, event);
	unsigned depth = shared_depth(before, stack);
	const struct source_frame *frame = from_outside(stack, depth);
	const struct source_frame *earlier = from_outside(before, depth);
	struct delay delay = frame ? delay_before(plan->session, frame) : (struct delay){ 0 };

	if (delay.line && earlier && streq(earlier->function, frame->function) &&
	    earlier->line >= delay.line && earlier->line <= frame->line)
		delay.line = 0;
	return delay;
}

// The points of the call of @sw, and in *@at which of them it is.
static GPtrArray *call_points(const struct run *run, const struct sect_switch *sw, unsigned *at)
{
	GPtrArray *points = g_ptr_array_new();
	bool found = false;

	for (const struct sect_event *event = run->events; event < run->events + run->n_events;
	     event++) {
		if (event->call != sw->at.call || event->thread != sw->at.thread ||
		    event->kind > SECT_LEAVE)
			continue;
		if (event->key == sw->at.key) {
			*at = points->len;
			found = true;
		}
		g_ptr_array_add(points, (void *)event);
	}
	if (!found) {
		*at = points->len;
		g_ptr_array_add(points, (void *)&sw->at);
	}
	return points;
}

// Try the points around @sw, nearest first. With @file, only statements in that file count.
static struct sr_error *slide(struct planner *plan, const struct sect_switch *sw, const char *file,
			      struct delay *ret)
{
	unsigned at = 0, tries = 0;
	g_autoptr(GPtrArray) points = call_points(plan->run, sw, &at);

	for (unsigned n = 0; n < 2 * points->len && tries < MAX_TRIES; n++) {
		unsigned i = n % 2 ? at + (n + 1) / 2 : at - n / 2;

		if (!i || i >= points->len || !event_is_switchable(points->pdata[i]))
			continue;

		const struct sect_event *event = points->pdata[i];
		struct delay delay = delay_between(plan, points->pdata[i - 1], event);
		g_autoptr(run) tried = NULL;

		if (!delay.line || (file && !streq(delay.file, file)))
			continue;
		term_progress("looking for a statement in the race window: %u runs", ++tries);
		rules_move(plan->rules, sw->at.key, event->key);
		SR_TRY(session_try(plan->session, plan->rules, &tried));

		g_autofree char *title = failure_test_title(plan->test, tried);

		if (title) {
			*ret = delay;
			return NULL;
		}
		rules_move(plan->rules, event->key, sw->at.key);
	}
	return NULL;
}

// Time goes in steps. The other thread starts at step 1, and the parked threads go on one step
// apart, in the recorded order.
static unsigned resume_step(const struct run *run, const struct sect_switch *sw)
{
	size_t resumed = thread_next_event(run, sw->at.thread, sw->index);
	unsigned step = 1;

	for (const struct sect_switch *other = run->switches;
	     other < run->switches + run->n_switches; other++)
		step += run_is_preemption(run, other) &&
			thread_next_event(run, other->at.thread, other->index) <= resumed;
	return step;
}

static unsigned park_step(const struct run *run, const struct sect_switch *sw)
{
	unsigned step = 0;

	for (const struct sect_switch *other = run->switches; other < sw; other++)
		if (run_is_preemption(run, other))
			step = MAX(step, thread_next_event(run, other->at.thread, other->index) <
							 sw->index
						 ? resume_step(run, other)
						 : 1);
	return step;
}

static struct sr_error *plan_preemption(struct planner *plan, const struct trace_switch *recorded)
{
	const struct sect_switch *sw = switch_with_key(plan->run, recorded->key);
	struct delay delay = { 0 };

	if (recorded->at.file)
		SR_TRY(slide(plan, sw, recorded->at.file, &delay));
	if (!delay.line)
		SR_TRY(slide(plan, sw, NULL, &delay));
	if (!delay.line) {
		g_autofree char *place = anchor_format(&recorded->at);

		return sr_error_new(
			SR_ERR_INCONCLUSIVE,
			"no statement of a C file begins inside the race window, so there "
			"is no place for a delay\n  the preemption: %s",
			place);
	}
	delay.steps = resume_step(plan->run, sw) - park_step(plan->run, sw);
	g_array_append_val(plan->delays, delay);
	return NULL;
}

// The first statement with a point of @function, which is at @depth in the stack of @last.
static struct delay delay_at_start(const struct planner *plan, const struct sect_event *last,
				   unsigned depth, const char *function)
{
	struct delay delay = { 0 };

	for (const struct sect_event *event = plan->run->events; event <= last && !delay.line;
	     event++) {
		if (event->call != last->call || event->thread != last->thread)
			continue;

		g_autoptr(GArray) stack = describe_stack(plan->session->symtab, plan->run, event);
		const struct source_frame *frame = from_outside(stack, depth);

		if (frame && streq(frame->function, function))
			delay = delay_before(plan->session, frame);
	}
	return delay;
}

// Keep the other thread from getting there before the first window opens. The delay goes as far
// out as the file of its access reaches, so that it holds few locks and slows little else.
static void plan_latecomer(struct planner *plan, const struct verify_control *control)
{
	const struct race_window *window = &g_array_index(control->windows, struct race_window, 0);
	const struct trace_switch *recorded =
		&g_array_index(control->trace->switches, struct trace_switch, window->switch_index);
	struct symtab *st = plan->session->symtab;
	g_autoptr(anchor_index) index = anchor_index_new(st, plan->run);
	struct window_place place = race_window_locate(window, index, plan->run);
	const struct sect_event *partner = place.partners[EDGE_OPEN] ?: place.partners[EDGE_CLOSE];
	const struct source_frame *shown = partner ? describe_frame(st, plan->run, partner) : NULL;

	// Kernel threads come when they are woken, which a delay would only put off.
	if (!shown || plan->run->threads[partner->thread].kind != SECT_THREAD_TASK)
		return;

	g_autoptr(GArray) own =
		describe_stack(st, plan->run, &switch_with_key(plan->run, recorded->key)->at);
	g_autoptr(GArray) stack = describe_stack(st, plan->run, partner);
	unsigned depth = shared_depth(own, stack);

	while (depth < stack->len && !streq(from_outside(stack, depth)->file, shown->file))
		depth++;
	if (depth == stack->len)
		return;

	const struct source_frame *frame = from_outside(stack, depth);
	const struct source_frame *parked = from_outside(own, depth);
	bool shared = parked && streq(parked->function, frame->function);
	// Two threads on one path wait for each other at the first delay.
	struct delay delay = !shared ? delay_at_start(plan, partner, depth, frame->function)
			     : depth + 1 < stack->len ? delay_before(plan->session, frame)
						      : (struct delay){ 0 };

	delay.steps = 1;
	if (delay.line)
		g_array_append_val(plan->delays, delay);
}

static char *with_delays(const char *source, const char *file, const GArray *delays,
			 unsigned step_ms)
{
	g_auto(GStrv) lines = g_strsplit(source, "\n", -1);
	GString *out = g_string_new(NULL);
	unsigned first = G_MAXUINT;

	array_each(const struct delay, delay, delays)
		if (streq(delay->file, file))
			first = MIN(first, delay->line);

	unsigned includes = statement_last_include(source, first);

	for (unsigned i = 0; lines[i]; i++) {
		unsigned steps = 0;

		array_each(const struct delay, delay, delays)
			if (streq(delay->file, file) && delay->line == i + 1)
				steps = MAX(steps, delay->steps);
		if (steps)
			g_string_append_printf(out, "%.*swiden_race(%u);\n",
					       (int)strspn(lines[i], " \t"), lines[i],
					       steps * step_ms);
		g_string_append_printf(out, "%s%s%s", lines[i], lines[i + 1] ? "\n" : "",
				       i + 1 == includes ? PREAMBLE : "");
	}
	return g_string_free(out, FALSE);
}

static struct sr_error *append_diff(const struct planner *plan, const char *file, unsigned step_ms,
				    GString *patch)
{
	g_autofree char *source = NULL;

	SR_TRY(read_source(plan->session, file, &source));

	g_autofree char *changed = with_delays(source, file, plan->delays, step_ms);
	g_autofree char *old_label = g_strconcat("--label=a/", file, NULL);
	g_autofree char *new_label = g_strconcat("--label=b/", file, NULL);
	g_auto(proc_result) result = { 0 };
	const struct proc_opts diff = {
		.argv = STRV("diff", "-up", old_label, new_label, "--", file, "-"),
		.package = "diffutils",
		.cwd = plan->session->kernel->source_dir,
		.input = changed,
		.input_len = strlen(changed),
	};

	SR_TRY(proc_run(&diff, &result));
	if (result.status != 1)
		return sr_error_new(SR_ERR_SYSTEM, "diff failed on %s: %s", file, result.err->str);
	g_string_append(patch, result.out->str);
	return NULL;
}

struct sr_error *delay_patch_make(struct session *session, const struct verify_control *control,
				  unsigned step_ms, char **ret)
{
	g_autoptr(failure_test) test = failure_test_new(session, control->trace);
	g_autoptr(GArray) rules = trace_get_rules(control->trace);
	g_autoptr(GArray) delays = g_array_new(FALSE, FALSE, sizeof(struct delay));
	g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) patch = g_string_new(NULL);
	struct planner plan = { session, control->run, test, rules, delays };
	unsigned runs = 0;

	if (!control->windows->len)
		return sr_error_new(
			SR_ERR_INCONCLUSIVE,
			"the failure needs no preemption, so there is no window to widen");
	SR_TRY(failure_test_baseline(test, &runs, NULL));
	array_each(const struct trace_switch, sw, control->trace->switches)
		if (sw->preemption)
			SR_TRY(plan_preemption(&plan, sw));
	plan_latecomer(&plan, control);
	array_each(const struct delay, delay, delays)
		if (g_hash_table_add(files, (void *)delay->file))
			SR_TRY(append_diff(&plan, delay->file, step_ms, patch));
	*ret = g_strdup(patch->str);
	return NULL;
}
