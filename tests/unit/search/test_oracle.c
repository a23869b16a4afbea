// SPDX-License-Identifier: GPL-2.0-or-later
// The promise of an exhausted search, against brute force: on small random programs, the search has
// seen every outcome that its bound of preemptions can produce. SECT_ORACLE_PROGRAMS sets how many.
#include "unit.h"

#include "abi/point.h"
#include "search/plan.h"
#include "search/search.h"
#include "sim.h"
#include "util/key_set.h"

#define QUICK_PROGRAMS 150
#define DATA_CELLS 3
#define FIRST_FLAG DATA_CELLS
#define FIRST_LOCK (FIRST_FLAG + 2)

static struct sim_step random_access(GRand *rand, uint64_t value)
{
	static const enum sim_op ops[] = { SIM_LOAD,  SIM_LOAD,  SIM_LOAD, SIM_STORE, SIM_STORE,
					   SIM_STORE, SIM_CHECK, SIM_FREE, SIM_WAIT,  SIM_POST };
	enum sim_op op = ops[g_rand_int_range(rand, 0, G_N_ELEMENTS(ops))];
	bool is_flag = op == SIM_WAIT || op == SIM_POST;

	return (struct sim_step){ op,
				  is_flag ? g_rand_int_range(rand, FIRST_FLAG, FIRST_LOCK)
					  : g_rand_int_range(rand, 0, DATA_CELLS),
				  op == SIM_CHECK ? 0 : value };
}

// Locks nest in either order, so some programs deadlock.
static void fill_thread(struct sim_step *step, GRand *rand, unsigned accesses, uint64_t value)
{
	bool held[2] = { false, false };

	for (; accesses; accesses--) {
		for (int i = 0; i < 2; i++) {
			int lock = g_rand_int_range(rand, 0, 7);

			if (lock >= 2)
				continue;
			*step++ = (struct sim_step){ held[lock] ? SIM_UNLOCK : SIM_LOCK,
						     FIRST_LOCK + lock };
			held[lock] = !held[lock];
		}
		*step++ = random_access(rand, value++);
	}
	for (unsigned lock = 0; lock < 2; lock++)
		if (held[lock])
			*step++ = (struct sim_step){ SIM_UNLOCK, FIRST_LOCK + lock };
}

static struct sim_program random_program(unsigned seed)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	struct sim_program program = { 0 };
	int threads = g_rand_int_range(rand, 2, SIM_THREADS + 1);

	for (int i = 0; i < threads; i++)
		fill_thread(program.threads[i], rand, g_rand_int_range(rand, 1, 8 - threads),
			    100 * (i + 1));
	return program;
}

// All that the threads read, how far each got, and what memory holds in the end.
static uint64_t outcome_of(const struct run *run)
{
	g_autoptr(GHashTable) memory = key_set_new();
	uint64_t outcome = 1;

	for (size_t i = run->n_events; i--;) {
		const struct sect_event *event = &run->events[i];

		if (event->kind == SECT_READ || event->kind == SECT_EXIT ||
		    event->kind == SECT_ACQUIRED)
			outcome += sect_mix(event->pc + event->thread, event->value);
		else if (event_is_access(event) && key_set_add(memory, event->addr))
			outcome += sect_mix(event->addr, event->value);
	}
	return outcome;
}

struct brute_force {
	struct session *session;
	GArray *rules;
	GHashTable *outcomes;
	unsigned bound;
};

// Every choice after the last rule: at each point, block and exit, each other thread.
static void enumerate(struct brute_force *b)
{
	g_autoptr(run) run = NULL;
	const struct sect_switch *last = NULL;

	assert_ok(session_try(b->session, b->rules, &run));
	for (size_t i = 0; i < run->n_switches; i++)
		last = run->switches[i].decided ? &run->switches[i] : last;
	if (last && last->to != last->wanted)
		return;
	key_set_add(b->outcomes, outcome_of(run));
	for (size_t i = last ? last->index : 0; i < run->n_events; i++) {
		const struct sect_event *event = &run->events[i];
		bool gives_up = event->kind == SECT_BLOCK || event->kind == SECT_EXIT;
		bool may_park = event->kind == SECT_ENTER ? !b->rules->len && !i
							  : event_is_switchable(event) &&
								    run_preemptions(run) < b->bound;

		array_each(struct sect_rule, rule, b->rules)
			may_park &= rule->key != event->key;
		for (unsigned to = 0; to < run->n_threads && (gives_up || may_park); to++) {
			if (to == event->thread ||
			    (gives_up && (i + 1 == run->n_events || to == event[1].thread)))
				continue;
			g_array_append_vals(
				b->rules, &(struct sect_rule){ event->key, run->threads[to].name },
				1);
			enumerate(b);
			g_array_set_size(b->rules, b->rules->len - 1);
		}
	}
}

static gboolean is_missing(void *outcome, void *unused, void *seen)
{
	return !g_hash_table_contains(seen, outcome);
}

static bool covers_all(struct session *session, unsigned bound, GHashTable *seen)
{
	g_autoptr(GArray) rules = rules_new();
	g_autoptr(GHashTable) outcomes = key_set_new();

	enumerate(&(struct brute_force){ session, rules, outcomes, bound });
	return !g_hash_table_find(outcomes, is_missing, seen);
}

static void note_outcome(void *seen, const struct run *run, char **title)
{
	key_set_add(seen, outcome_of(run));
}

static void an_exhausted_search_has_seen_every_outcome(void **state)
{
	unsigned programs = atoi(getenv("SECT_ORACLE_PROGRAMS") ?: "0") ?: QUICK_PROGRAMS;

	for (unsigned seed = 0; seed < programs; seed++) {
		const struct sim_program program = random_program(seed);
		g_autoptr(session) session = sim_session(&program, 1 + seed % 2);
		g_autoptr(GHashTable) seen = key_set_new();
		g_autoptr(search_result) result = NULL;
		const struct search_opts opts = { .keep_scope = true,
						  .limit_preemptions = true,
						  .max_preemptions =
							  seed % 8 == 7 ? 2 : seed % 8 != 6,
						  .quiet = true,
						  .observe = note_outcome,
						  .context = seen };

		assert_ok(search_schedules(session, &opts, &result));
		if (!result->exhausted || !covers_all(session, result->bound, seen))
			fail_msg("program %u has an outcome that %u runs did not show", seed,
				 result->runs);
	}
}

// The plan by itself, with the backtrack points for which @is_dropped is true taken from it.
static void search_broken(struct session *session,
			  bool (*is_dropped)(const struct run *, const struct backtrack *),
			  GHashTable *seen)
{
	g_autoptr(coverage) coverage = coverage_create(NULL);
	g_autoptr(plan) plan =
		plan_create(&(struct plan_opts){ coverage, .bound = 1, .max_preemptions = 1 });

	while (queue_peek(plan_queue(plan))) {
		struct queue_item *item = queue_take(plan_queue(plan));
		g_autoptr(GArray) rules = candidate_rules(&item->candidate);
		g_autoptr(run) run = NULL;

		assert_ok(session_try(session, rules, &run));
		key_set_add(seen, outcome_of(run));

		g_autoptr(order) order = order_create(run);
		g_autoptr(GArray) backtracks = backtracks_find(run, order, NULL);

		for (unsigned i = backtracks->len; i--;)
			if (is_dropped(run, &g_array_index(backtracks, struct backtrack, i)))
				g_array_remove_index(backtracks, i);
		plan_learn(plan, item, &(struct analysed_run){ run, order, backtracks });
	}
}

static bool only_blocks(const struct run *run, const struct backtrack *backtrack)
{
	return backtrack->blocks;
}

static bool is_on_lock(const struct run *run, const struct backtrack *backtrack)
{
	return run->events[backtrack->conflict.first].kind == SECT_LOCK;
}

static void expect_a_miss(bool (*is_dropped)(const struct run *, const struct backtrack *))
{
	bool covers = true;

	for (unsigned seed = 0; seed < 1000 && covers; seed++) {
		const struct sim_program program = random_program(seed);
		g_autoptr(session) session = sim_session(&program, 1);
		g_autoptr(GHashTable) seen = key_set_new();

		search_broken(session, is_dropped, seen);
		covers = covers_all(session, 1, seen);
	}
	assert_false(covers);
}

static void a_broken_reduction_is_caught(void **state)
{
	expect_a_miss(only_blocks);
	expect_a_miss(is_on_lock);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_exhausted_search_has_seen_every_outcome),
		cmocka_unit_test(a_broken_reduction_is_caught),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
