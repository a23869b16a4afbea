// SPDX-License-Identifier: GPL-2.0-or-later
// In the recorded run, thread P stands parked before its access while thread Q makes the other and
// goes on. From that moment we make each order of the two accesses, and after each let either
// thread go on first. Two runs are compared only if the same thread went on, so that all which
// tells them apart is one swap.
//
// Each schedule adds a rule to the one before, since where a thread can next be parked is known
// only once it has made its access.
#include "replay/both_orders.h"

#include "analysis/describe.h"
#include "analysis/window.h"

enum side {
	SIDE_Q, // the race's first access
	SIDE_P,
};

struct experiment {
	struct session *session;
	const struct run *run;
	uint32_t accesses[2]; // by side, among the events of @run
	struct both_orders *result;
};

/** A schedule and its canonical run. */
typedef struct variant {
	GArray *rules;
	struct run *run;
} variant;

static void variant_clear(struct variant *made)
{
	g_clear_pointer(&made->rules, g_array_unref);
	g_clear_pointer(&made->run, run_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(variant, variant_clear)

void both_orders_free(struct both_orders *orders)
{
	if (!orders)
		return;
	g_free(orders->threads[0]);
	g_free(orders->threads[1]);
	g_array_unref(orders->effects);
	g_free(orders->unknown);
	run_unref(orders->failed);
	g_clear_pointer(&orders->failed_rules, g_array_unref);
	g_free(orders);
}

static const struct sect_thread *thread_of(const struct experiment *ex, enum side side)
{
	return &ex->run->threads[ex->run->events[ex->accesses[side]].thread];
}

static bool has_rule(const GArray *rules, uint64_t key)
{
	array_each(const struct sect_rule, rule, rules)
		if (rule->key == key)
			return true;
	return false;
}

static struct sr_error *perform(struct experiment *ex, struct variant *made)
{
	struct both_orders *result = ex->result;

	SR_TRY(session_confirm(ex->session, made->rules, &made->run));
	result->runs++;
	if (made->run->title && !result->failed) {
		result->failed = run_ref(made->run);
		result->failed_rules = g_array_ref(made->rules);
	}
	return NULL;
}

/** The rule by which @side, parked at @key, gives way to the other. */
static struct sect_rule give_way(const struct experiment *ex, enum side side, uint64_t key,
				 uint32_t hold_ms)
{
	const struct sect_thread *other = thread_of(ex, !side);
	// A timer or a softirq cannot be named. It comes when its time has passed.
	bool is_task = other->kind == SECT_THREAD_TASK || other->kind == SECT_THREAD_WORK;

	return (struct sect_rule){ key, is_task ? other->name : 0, hold_ms };
}

/** @from, with @side parked as soon as can be after its access. If it cannot, a copy of @from. */
static struct sr_error *park_after(struct experiment *ex, const struct variant *from,
				   enum side side, uint32_t hold_ms, struct variant *ret)
{
	const struct run *run = from->run;
	uint32_t at = event_find_again(ex->run, ex->accesses[side], run);

	ret->rules = g_array_copy(from->rules);
	while (at < run->n_events &&
	       (at = thread_next_event(run, run->events[at].thread, at + 1)) < run->n_events) {
		if (!event_is_switchable(&run->events[at]) ||
		    has_rule(from->rules, run->events[at].key))
			continue;

		struct sect_rule rule = give_way(ex, side, run->events[at].key, hold_ms);

		g_array_append_val(ret->rules, rule);
		return perform(ex, ret);
	}
	ret->run = run_ref(from->run);
	return NULL;
}

static const struct sect_switch *find_park(const struct experiment *ex)
{
	const struct run *run = ex->run;

	for (const struct sect_switch *sw = run->switches; sw < run->switches + run->n_switches;
	     sw++)
		if (sw->reason == SECT_SWITCH_PREEMPT &&
		    sw->at.key == run->events[ex->accesses[SIDE_P]].key)
			return sw;
	return NULL;
}

/** The decisions that were made before @end. */
static GArray *rules_before(const struct run *run, const struct sect_switch *end)
{
	GArray *rules = rules_new();

	for (const struct sect_switch *sw = run->switches; sw < end; sw++) {
		struct sect_rule rule = run_rule(run, sw);

		if (sw->decided)
			g_array_append_val(rules, rule);
	}
	return rules;
}

/** The decisions that were made before event @access. */
static GArray *rules_to_access(const struct experiment *ex, uint32_t access)
{
	const struct sect_switch *end = ex->run->switches;

	while (end < ex->run->switches + ex->run->n_switches && end->index <= access)
		end++;
	return rules_before(ex->run, end);
}

/** P makes its access and goes on, while Q stands as near before its own as it can. */
static struct sr_error *let_p_go_first(struct experiment *ex, const struct sect_switch *park,
				       struct variant *ret, uint32_t *hold_ms)
{
	const struct run *run = ex->run;
	uint32_t access = ex->accesses[SIDE_Q];

	for (uint32_t i = access + 1; i-- > park->index;) {
		const struct sect_event *event = &run->events[i];
		g_autoptr(GArray) rules =
			event->thread == run->events[access].thread && event_is_switchable(event)
				? rules_to_access(ex, i)
				: NULL;

		if (!rules || has_rule(rules, event->key))
			continue;

		struct sect_rule rule = give_way(ex, SIDE_Q, event->key, 0);

		ret->rules = g_steal_pointer(&rules);
		g_array_append_val(ret->rules, rule);
		return perform(ex, ret);
	}
	// Q did nothing since P was parked that it can be parked at, so P is parked later instead.
	ret->rules = rules_before(run, park);
	*hold_ms = park->hold_ms;
	return perform(ex, ret);
}

static bool compare(struct experiment *ex, const struct variant *kept,
		    const struct variant *flipped)
{
	const struct race race = { ex->accesses[SIDE_Q], ex->accesses[SIDE_P] };
	g_autofree char *trouble = run_trouble(kept->run) ?: run_trouble(flipped->run);

	if (race_order(ex->run, race.first, race.second, kept->run) != RACE_ORDER_SAME &&
	    !kept->run->title)
		return false;
	if (race_order(ex->run, race.first, race.second, flipped->run) != RACE_ORDER_FLIPPED)
		return false;
	effects_compare(ex->session->symtab, ex->run, &race, kept->run, flipped->run,
			ex->result->effects);
	if (trouble && !ex->result->unknown)
		ex->result->unknown = g_steal_pointer(&trouble);
	return true;
}

static struct sr_error *run_orders(struct experiment *ex, const struct sect_switch *park)
{
	// Named by who makes its access first, and then by who goes on first.
	g_auto(variant) q_start = { 0 }, q_then_p = { 0 }, q_then_q = { 0 };
	g_auto(variant) p_start = { 0 }, p_then_q = { 0 }, p_then_p = { 0 };
	uint32_t hold_ms = 0;

	q_start.rules = rules_to_access(ex, ex->accesses[SIDE_Q]);
	SR_TRY(perform(ex, &q_start));
	SR_TRY(park_after(ex, &q_start, SIDE_Q, 0, &q_then_p));
	SR_TRY(park_after(ex, &q_then_p, SIDE_P, 0, &q_then_q));
	SR_TRY(let_p_go_first(ex, park, &p_start, &hold_ms));
	SR_TRY(park_after(ex, &p_start, SIDE_P, hold_ms, &p_then_q));
	SR_TRY(park_after(ex, &p_then_q, SIDE_Q, 0, &p_then_p));

	bool compared = compare(ex, &q_then_q, &p_then_q);

	compared |= compare(ex, &q_then_p, &p_then_p);
	if (!compared && !ex->result->unknown)
		ex->result->unknown =
			g_strdup("no schedule that was tried had both accesses in the other order");
	return NULL;
}

struct sr_error *both_orders_run(struct session *session, const struct run *run,
				 const struct race *race, struct both_orders **ret)
{
	g_autoptr(both_orders) result = g_new0(struct both_orders, 1);
	struct experiment ex = { session, run, { race->first, race->second }, result };
	const struct sect_switch *park = find_park(&ex);

	result->effects = effects_new();
	for (int side = SIDE_Q; side <= SIDE_P; side++)
		result->threads[side] = describe_thread(session->symtab, run,
							run->events[ex.accesses[side]].thread);
	if (park)
		SR_TRY(run_orders(&ex, park));
	else
		result->unknown = g_strdup("neither thread was parked at its access");
	*ret = g_steal_pointer(&result);
	return NULL;
}

const char *both_orders_verdict(const struct both_orders *orders)
{
	if (orders->failed)
		return effect_kind_name(EFFECT_CRASH);
	if (orders->effects->len)
		return effect_kind_name(g_array_index(orders->effects, struct effect, 0).kind);
	return orders->unknown ? "unknown" : "nothing-seen";
}
