// SPDX-License-Identifier: GPL-2.0-or-later
// Try hard to bring the failure back: the schedule, every point of each window, and then a search.
// Only if all that is quiet is the evidence of those runs weighed.
#include "verify/verify.h"

#include "search/inconclusive.h"
#include "verify/evidence.h"
#include "util/interrupt.h"
#include "util/term.h"

#define DEFAULT_SEARCH_RUNS 400
#define MAX_SWEEP_RUNS 96 // for one window

const char *verify_outcome_name(enum verify_outcome outcome)
{
	static const char *const names[] = { "fixed", "still-fails", "other-crash", "cannot-tell" };

	return names[outcome];
}

void verify_result_free(struct verify_result *result)
{
	if (!result)
		return;
	g_free(result->reason);
	g_free(result->title);
	replay_free(result->replay);
	g_clear_pointer(&result->run, run_unref);
	g_clear_pointer(&result->rules, g_array_unref);
	g_free(result);
}

struct trial {
	struct session *session;
	const struct verify_control *control;
	struct verify_result *result;
	struct failure_test *test;
	struct evidence *evidence;
	char *doubt; // the first reason why quiet runs prove nothing
};

static void set_run(struct verify_result *result, struct run *run, GArray *rules)
{
	g_clear_pointer(&result->run, run_unref);
	g_clear_pointer(&result->rules, g_array_unref);
	result->run = run_ref(run);
	result->rules = g_array_ref(rules);
}

static bool still_fails(const struct trial *trial)
{
	return trial->result->outcome == VERIFY_STILL_FAILS;
}

static void observe_quiet(struct trial *trial, const struct run *run)
{
	g_autofree char *trouble = run_trouble(run);

	if (!trouble)
		evidence_observe(trial->evidence, run);
	else if (!trial->doubt)
		trial->doubt = g_strconcat("in one run at least, ", trouble, NULL);
}

// Take in one run of @rules. The trace's own failure outranks any other crash.
static void weigh(struct trial *trial, struct run *run, GArray *rules)
{
	struct verify_result *result = trial->result;
	g_autofree char *own = failure_test_title(trial->test, run);

	if (!own && !run->title) {
		observe_quiet(trial, run);
	} else if (own || !result->title) {
		g_free(result->title);
		result->title = g_strdup(own ?: run->title);
		result->outcome = own ? VERIFY_STILL_FAILS : VERIFY_OTHER_CRASH;
		result->failures += own != NULL;
		set_run(result, run, rules);
	}
}

static struct sr_error *try_rules(struct trial *trial, GArray *rules, struct run **ret)
{
	g_autoptr(run) fast = NULL;
	g_autoptr(run) canonical = NULL;

	SR_TRY(interrupt_check());
	SR_TRY(session_try(trial->session, rules, &fast));
	term_progress("trying the race window: %u runs", ++trial->result->runs);

	g_autofree char *own = failure_test_title(trial->test, fast);
	g_autofree char *again = NULL;

	if (own) {
		SR_TRY(session_confirm(trial->session, rules, &canonical));
		trial->result->runs++;
		again = failure_test_title(trial->test, canonical);
	}
	weigh(trial, again ? canonical : fast, rules);
	if (ret)
		*ret = g_steal_pointer(&fast);
	return NULL;
}

// The resolved rules of the switches before number @end, less that of number @skip.
static GArray *rules_of(const struct replay *replay, unsigned end, unsigned skip)
{
	GArray *rules = g_array_new(FALSE, FALSE, sizeof(struct sect_rule));

	for (unsigned i = 0; i < end; i++) {
		const struct sect_rule *rule =
			&g_array_index(replay->switches, struct replay_switch, i).rule;

		if (i != skip && rule->key)
			g_array_append_val(rules, *rule);
	}
	return rules;
}

// Let the other thread go first, and preempt that at its accesses to the racing memory. This finds
// what a spinlock on one side leaves open. Each is tried again with the window's own preemption
// after it, which finds a side that waits for the window to be empty and then keeps nobody out.
static struct sr_error *sweep_other_side(struct trial *trial, const struct race_window *window,
					 GArray *rules, uint64_t own_thread)
{
	const struct sect_rule *own = &g_array_index(trial->result->replay->switches,
						     struct replay_switch, window->switch_index)
					       .rule;
	g_autoptr(run) probe = NULL;

	SR_TRY(try_rules(trial, rules, &probe));

	g_autoptr(anchor_index) index = anchor_index_new(trial->session->symtab, probe);
	struct window_place place = race_window_locate(window, index, probe);
	g_autoptr(GArray) keys = race_window_partner_points(&place, probe);

	for (unsigned i = 0; i < MIN(keys->len, MAX_SWEEP_RUNS / 2) && !still_fails(trial); i++) {
		g_autoptr(GArray) more = g_array_copy(rules);
		const struct sect_rule rule = { g_array_index(keys, uint64_t, i), own_thread };

		g_array_append_val(more, rule);
		SR_TRY(try_rules(trial, more, NULL));
		if (!own->key || still_fails(trial))
			continue;
		g_array_append_vals(more, own, 1);
		SR_TRY(try_rules(trial, more, NULL));
	}
	return NULL;
}

// The entry to the call of @event, if that is an earlier preemption point; or NULL.
static const struct sect_event *call_entry(const struct run *run, const struct sect_event *event)
{
	const struct sect_event *entry =
		event->call == SECT_NO_CALL ? event : &run->events[run->calls[event->call].begin];

	return entry < event && entry->kind == SECT_ENTER && event_is_switchable(entry) ? entry
											: NULL;
}

// Move one preemption to each point of its window, which finds a window that only got narrower.
static struct sr_error *sweep(struct trial *trial, const struct race_window *window)
{
	const struct replay *replay = trial->result->replay;
	unsigned at = window->switch_index;
	const struct trace_switch *sw =
		&g_array_index(trial->control->trace->switches, struct trace_switch, at);
	g_autoptr(GArray) before = rules_of(replay, at, at);
	g_autoptr(run) probe = NULL;

	SR_TRY(try_rules(trial, before, &probe));

	g_autoptr(anchor_index) index = anchor_index_new(trial->session->symtab, probe);
	const struct sect_thread *next = sw->to ? anchor_find_thread(index, sw->next) : NULL;
	uint64_t to = next ? next->name : sw->to;
	struct window_place place = race_window_locate(window, index, probe);
	g_autoptr(GArray) keys = race_window_points(&place, probe);
	unsigned count = MIN(keys->len, MAX_SWEEP_RUNS);

	for (unsigned i = 0; i < count && !still_fails(trial); i++) {
		g_autoptr(GArray) rules = rules_of(replay, replay->switches->len, at);
		// Spread over a long window, from its last point to its first.
		size_t pick = (size_t)(keys->len - 1) * (count - 1 - i) / MAX(count - 1, 1);
		const struct sect_rule rule = {
			.key = g_array_index(keys, uint64_t, pick),
			.to = to,
			.hold_ms = sw->hold_ms,
		};

		g_array_append_val(rules, rule);
		SR_TRY(try_rules(trial, rules, NULL));
	}

	// The thread waits just before its window, and then before its call, where it holds
	// nothing.
	const struct sect_event *gate = race_window_gate(&place, probe);
	const struct sect_event *gates[] = { gate, gate ? call_entry(probe, gate) : NULL };

	for (size_t i = 0; i < G_N_ELEMENTS(gates) && gates[i] && !still_fails(trial); i++) {
		g_autoptr(GArray) held = g_array_copy(before);

		g_array_append_val(held, ((struct sect_rule){ gates[i]->key, to, sw->hold_ms }));
		SR_TRY(sweep_other_side(trial, window, held,
					probe->threads[gates[i]->thread].name));
	}
	return NULL;
}

static bool accept_run(void *context, const struct run *run)
{
	g_autofree char *title = failure_test_title(((struct trial *)context)->test, run);

	return title;
}

static void observe_run(void *context, const struct run *run, char **title)
{
	struct trial *trial = context;

	*title = failure_test_title(trial->test, run);
	if (!*title)
		observe_quiet(trial, run);
}

static struct sr_error *search_further(struct trial *trial, const struct verify_opts *opts)
{
	struct verify_result *result = trial->result;
	g_autoptr(GArray) targets = targets_new();
	g_autoptr(search_result) found = NULL;
	const struct search_opts search = {
		.policy = SECT_POLICY_RULES,
		.max_runs = opts->max_runs ?: DEFAULT_SEARCH_RUNS,
		.keep_scope = true,
		.conflicts_only = true,
		.skip_last_run = true,
		.targets = targets,
		.around = result->replay->rules,
		.accept = accept_run,
		.observe = observe_run,
		.context = trial,
	};

	replay_add_targets(result->replay, trial->control->trace, targets);
	if (opts->targets)
		array_each(const struct target, target, opts->targets) {
			struct target copy = *target;

			copy.function = g_strdup(target->function);
			copy.file = g_strdup(target->file);
			g_array_append_val(targets, copy);
		}
	SR_TRY(search_schedules(trial->session, &search, &found));
	result->runs += found->runs;
	if (found->verdict == VERDICT_FAILURE) {
		weigh(trial, found->run, found->rules);
		return NULL;
	}
	if (!result->title && found->other_titles && found->other_titles->len) {
		result->outcome = VERIFY_OTHER_CRASH;
		result->title = g_strdup(found->other_titles->pdata[0]);
	}
	// The search's other doubts are about all the program's races. The evidence speaks for this
	// one.
	return interrupt_check();
}

static void conclude(struct trial *trial)
{
	struct verify_result *result = trial->result;

	result->verdict = VERDICT_INCONCLUSIVE;
	if (still_fails(trial)) {
		result->verdict = VERDICT_FAILURE;
		result->reason =
			g_strdup(result->run == result->replay->run
					 ? "the recorded schedule still fails"
					 : "the recorded schedule passes, but another one fails");
	} else if (result->title) {
		result->reason = g_strdup("the race did not show, but another failure did");
	} else if (trial->doubt) {
		result->reason = g_strdup(trial->doubt);
	} else {
		result->evidence = evidence_weigh(trial->evidence, result->replay, &result->reason);
	}
	if (result->evidence) {
		result->outcome = VERIFY_FIXED;
		result->verdict = VERDICT_CLEAN;
	}
}

static struct sr_error *run_trial(struct trial *trial, const struct verify_opts *opts)
{
	struct verify_result *result = trial->result;
	const struct run *baseline;

	SR_TRY(replay_schedule(trial->session, trial->control->trace, &result->replay));
	trial->test = result->replay->test;
	result->runs = result->replay->runs;
	set_run(result, result->replay->run, result->replay->rules);
	weigh(trial, result->replay->run, result->replay->rules);
	if (still_fails(trial))
		return NULL;
	SR_TRY(failure_test_baseline(trial->test, &result->runs, &baseline));
	trial->doubt = trial->doubt ?: inconclusive_missing(trial->session, baseline);
	array_each(const struct race_window, window, trial->control->windows)
		if (!still_fails(trial))
			SR_TRY(sweep(trial, window));
	// Where even the default order crashes, a search would spend its runs on that.
	if (still_fails(trial) || (baseline->title && result->title))
		return NULL;
	return search_further(trial, opts);
}

static struct sr_error *judge(struct session *session, const struct verify_control *control,
			      const struct verify_opts *opts, struct verify_result **ret,
			      bool *hidden)
{
	g_autoptr(verify_result) result = g_new0(struct verify_result, 1);
	g_autoptr(evidence) evidence = evidence_new(session->symtab, control);
	struct trial trial = { session, control, result, .evidence = evidence };

	result->outcome = VERIFY_CANNOT_TELL;

	struct sr_error *err = run_trial(&trial, opts ?: &(struct verify_opts){ 0 });

	if (!err) {
		conclude(&trial);
		*hidden = result->outcome == VERIFY_CANNOT_TELL && !trial.doubt &&
			  evidence_atomic_window(evidence, result->replay);
		*ret = g_steal_pointer(&result);
	}
	g_free(trial.doubt);
	return err;
}

struct sr_error *verify_kernel(struct session *session, const struct verify_control *control,
			       const struct verify_opts *opts, struct verify_result **ret)
{
	g_autoptr(verify_result) first = NULL;
	bool hidden = false;

	SR_TRY(judge(session, control, opts, &first, &hidden));
	if (!hidden || session->scope.flags & SECT_SCOPE_TWO_CPUS ||
	    !session_has_second_cpu(session)) {
		*ret = g_steal_pointer(&first);
		return NULL;
	}

	// A window that can no longer be preempted may still be open to another CPU.
	struct trace trace = *control->trace;
	struct verify_control wider = *control;

	trace.scope.flags |= SECT_SCOPE_TWO_CPUS;
	wider.trace = &trace;
	SR_TRY(judge(session, &wider, opts, ret, &hidden));
	(*ret)->runs += first->runs;
	return NULL;
}
