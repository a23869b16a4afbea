// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay/replay.h"

#include "kbuild/kernel.h"
#include "search/inconclusive.h"
#include "replay/resolve.h"
#include "util/interrupt.h"
#include "util/term.h"
#include "vm/identity.h"

// Twice the schedules that the conflict search needs for most races with no schedule to go by.
#define NEIGHBOURHOOD_RUNS 150

const char *fidelity_name(enum fidelity fidelity)
{
	static const char *const names[] = { "exact", "anchored", "diverged" };

	return names[fidelity];
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	g_clear_pointer(&replay->run, run_unref);
	g_clear_pointer(&replay->rules, g_array_unref);
	g_array_unref(replay->switches);
	g_free(replay->title);
	g_free(replay->reason);
	g_free(replay->inexact);
	g_free(replay->expected);
	g_free(replay->seen);
	failure_test_free(replay->test);
	g_string_chunk_free(replay->strings);
	g_free(replay);
}

static bool is_own_build(const struct session *session, const struct trace *trace)
{
	const struct kernel *kernel = session->kernel;

	return streq(kernel ? kernel->id : NULL, trace->kernel.id) &&
	       streq(kernel ? kernel->build_id : NULL, trace->kernel.build_id);
}

static struct sr_error *explain_inexact(const struct session *session, const struct trace *trace,
					char **ret)
{
	const struct trace_machine *recorded = &trace->machine;
	const struct vm_identity *identity = NULL;

	if (session->kernel)
		SR_TRY(vm_identity(&identity));
	if (!is_own_build(session, trace))
		*ret = g_strdup("the trace was recorded on another kernel build");
	else if (identity && !streq(identity->qemu, recorded->qemu))
		*ret = g_strdup_printf("the trace was recorded with %s, and this is %s",
				       recorded->qemu ?: "an unknown QEMU", identity->qemu);
	else if (identity && (!streq(identity->executor, recorded->executor) ||
			      !streq(identity->machine, recorded->machine)))
		*ret = g_strdup("the trace was recorded by another build of sect-replay");
	else if (!(trace->outcome.flags & TRACE_CANONICAL))
		*ret = g_strdup("the recorded run did not start from the snapshot");
	return NULL;
}

static void keep_rules(struct replay *replay, const struct trace *trace)
{
	replay->rules = trace_get_rules(trace);
	for (unsigned i = 0; i < trace->switches->len; i++) {
		uint32_t position = g_array_index(trace->switches, struct trace_switch, i).position;

		g_array_index(replay->switches, struct replay_switch, i).rule =
			g_array_index(replay->rules, struct sect_rule, position);
	}
}

static char *why_inconclusive(const struct replay *replay, const struct session *session,
			      const struct trace *trace)
{
	const struct run *run = replay->run;
	char *trouble = run_trouble(run);

	if (trouble)
		return trouble;
	if (run->title)
		return g_strdup_printf("another failure showed: %s", run->title);
	if (replay->fidelity == FIDELITY_DIVERGED)
		return g_strdup("the schedule could not be enforced");
	if (trace->outcome.flags & TRACE_INCONCLUSIVE)
		return g_strdup_printf("the recorded run proved nothing: %s",
				       trace->outcome.detail ?: "the trace does not say why");
	if (trace->outcome.title && !(trace->outcome.flags & TRACE_CANONICAL))
		return g_strdup("the failure did not repeat, nor did it when it was recorded");
	return inconclusive_missing(session, run);
}

static struct sr_error *judge(struct replay *replay, const struct session *session,
			      const struct trace *trace)
{
	const struct run *run = replay->run;

	replay->title = failure_test_title(replay->test, run);
	if (!replay->title && run->title) {
		SR_TRY(failure_test_baseline(replay->test, &replay->runs, NULL));
		replay->title = failure_test_title(replay->test, run);
	}
	if (replay->title) {
		replay->verdict = VERDICT_FAILURE;
		return NULL;
	}
	replay->title = g_strdup(run->title);
	replay->reason = why_inconclusive(replay, session, trace);
	replay->verdict = replay->reason ? VERDICT_INCONCLUSIVE : VERDICT_CLEAN;
	return NULL;
}

struct sr_error *replay_schedule(struct session *session, const struct trace *trace,
				 struct replay **ret)
{
	g_autoptr(replay) made = g_new0(struct replay, 1);
	bool own_build = is_own_build(session, trace);

	made->strings = g_string_chunk_new(1024);
	made->switches = g_array_new(FALSE, TRUE, sizeof(struct replay_switch));
	g_array_set_size(made->switches, trace->switches->len);
	made->test = failure_test_new(session, trace);
	session->scope = trace_get_scope(trace);
	SR_TRY(explain_inexact(session, trace, &made->inexact));
	if (own_build) {
		keep_rules(made, trace);
	} else {
		made->rules = g_array_new(FALSE, TRUE, sizeof(struct sect_rule));
		SR_TRY(replay_resolve(made, session, trace));
	}
	SR_TRY(session_confirm(session, made->rules, &made->run));
	made->runs++;
	replay_compare(made, session, trace, own_build);
	SR_TRY(judge(made, session, trace));
	*ret = g_steal_pointer(&made);
	return NULL;
}

static void add_target(GArray *targets, const char *function, unsigned rank)
{
	array_each(const struct target, target, targets)
		if (streq(target->function, function))
			return;
	if (function)
		g_array_append_val(
			targets, ((struct target){ .function = g_strdup(function), .rank = rank }));
}

void replay_add_targets(const struct replay *replay, const struct trace *trace, GArray *targets)
{
	// A long schedule says little about where its race is.
	const unsigned most = 8;
	unsigned taken = 0;

	for (unsigned i = trace->switches->len; i-- && taken < most;) {
		const struct trace_switch *sw =
			&g_array_index(trace->switches, struct trace_switch, i);

		if (!sw->preemption)
			continue;
		add_target(targets,
			   g_array_index(replay->switches, struct replay_switch, i).seen.function,
			   0);
		add_target(targets, sw->at.function, 0);
		add_target(targets, sw->at.callers[0], 1);
		taken++;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(trace->race); i++)
		add_target(targets, trace->race[i].function, 0);
}

static bool lost_preemption(const struct replay *replay, const struct trace *trace)
{
	for (unsigned i = 0; i < trace->switches->len; i++)
		if (g_array_index(trace->switches, struct trace_switch, i).preemption &&
		    g_array_index(replay->switches, struct replay_switch, i).grade == ANCHOR_LOST)
			return true;
	return false;
}

static void conclude(struct replay *replay, enum verdict verdict, char *reason)
{
	g_free(replay->reason);
	replay->verdict = verdict;
	replay->reason = reason;
}

static void adopt_search(struct replay *replay, const struct trace *trace,
			 const struct search_result *found)
{
	if (found->verdict == VERDICT_FAILURE && found->run->fresh) {
		run_unref(replay->run);
		g_array_unref(replay->rules);
		g_free(replay->title);
		replay->run = run_ref(found->run);
		replay->rules = g_array_ref(found->rules);
		replay->title = failure_test_title(replay->test, found->run);
		conclude(replay, VERDICT_FAILURE, NULL);
	} else if (found->verdict == VERDICT_FAILURE) {
		conclude(replay, VERDICT_INCONCLUSIVE,
			 g_strdup("the failure showed once near the schedule, and did not repeat"));
	} else if (replay->title) {
		return;
	} else if (found->verdict == VERDICT_INCONCLUSIVE) {
		conclude(replay, VERDICT_INCONCLUSIVE, g_strdup(found->reason));
	} else if (lost_preemption(replay, trace)) {
		conclude(replay, VERDICT_INCONCLUSIVE,
			 g_strdup("a preemption has no place on this kernel, and the search around "
				  "the schedule found no failure"));
	} else if (replay->fidelity == FIDELITY_DIVERGED) {
		// Each preemption has its place, and yet the order cannot be had: that is what a
		// lock does.
		char *trouble = run_trouble(replay->run);

		conclude(replay, trouble ? VERDICT_INCONCLUSIVE : VERDICT_CLEAN, trouble);
	}
}

static struct sr_error *search_around(struct replay *replay, struct session *session,
				      const struct trace *trace)
{
	g_autoptr(GArray) targets = targets_new();
	g_autoptr(search_result) found = NULL;
	struct search_opts opts = {
		.policy = SECT_POLICY_RULES,
		.max_runs = NEIGHBOURHOOD_RUNS,
		.keep_scope = true,
		.conflicts_only = true,
		.skip_last_run = true,
		.targets = targets,
		.around = replay->rules,
	};

	replay_add_targets(replay, trace, targets);
	SR_TRY(failure_test_baseline(replay->test, &replay->runs, NULL));
	failure_test_guide(replay->test, &opts);
	SR_TRY(search_schedules(session, &opts, &found));
	if (found->verdict != VERDICT_FAILURE)
		SR_TRY(interrupt_check());
	replay->searched = true;
	replay->runs += found->runs;
	adopt_search(replay, trace, found);
	return NULL;
}

struct sr_error *replay_trace(struct session *session, const struct trace *trace,
			      struct replay **ret)
{
	g_autoptr(replay) made = NULL;

	SR_TRY(replay_schedule(session, trace, &made));
	// Where an exact replay was due, a divergence is the news, and no search may hide it.
	if (made->verdict != VERDICT_FAILURE && trace->outcome.title && made->inexact)
		SR_TRY(search_around(made, session, trace));
	*ret = g_steal_pointer(&made);
	return NULL;
}

char *replay_describe(const struct replay *replay)
{
	GString *text = g_string_new(NULL);

	g_string_append_printf(text, "fidelity: %s", fidelity_name(replay->fidelity));
	if (replay->inexact)
		g_string_append_printf(text, " (%s)", replay->inexact);
	g_string_append_c(text, '\n');
	if (replay->seen) {
		if (replay->diverged_at < replay->switches->len)
			g_string_append_printf(text, "  at switch %u of %u\n",
					       replay->diverged_at + 1, replay->switches->len);
		g_string_append_printf(text, "  expected: %s\n  seen:     %s\n", replay->expected,
				       replay->seen);
	}
	if (replay->searched && replay->verdict == VERDICT_FAILURE)
		g_string_append(text, "  the failure took a schedule near the recorded one\n");
	else if (replay->searched)
		g_string_append_printf(text, "  %u run%s in all, with the schedules near it\n",
				       replay->runs, plural(replay->runs));
	return g_string_free(text, FALSE);
}

struct sr_error *replay_require_failure(const struct replay *replay)
{
	if (replay->verdict == VERDICT_FAILURE)
		return NULL;

	g_autofree char *fidelity = g_strchomp(replay_describe(replay));

	return sr_error_new(SR_ERR_INCONCLUSIVE,
			    "the replay did not show the trace's failure: %s\n%s",
			    replay->reason ?: "the run was clean", fidelity);
}
