// SPDX-License-Identifier: GPL-2.0-or-later
// How the fuzzer chooses calls to race and gaps to open, on made-up runs.
#include <math.h>
#include <sys/syscall.h>

#include "programs.h"

#include "fuzz/forecast.h"
#include "fuzz/gaps.h"
#include "fuzz/own_pairs.h"
#include "run/syz_program.h"

#define HEAP 0xffff888000001000ULL
#define GLOBAL (SECT_TEXT_BASE + 0x1000)

static const unsigned in_order[] = { 0, 1, 2, 3, 4 };

// Threads 1 and 2, and so many calls; call N is made by thread 1 + N % @threads.
static struct run *run_of(const struct sect_event *events, size_t n, unsigned calls,
			  unsigned threads)
{
	struct run *made = run_new();

	made->events = g_memdup2(events, n * sizeof(*events));
	made->n_events = n;
	made->stacks = g_new0(struct sect_stack, made->n_stacks = 1);
	made->threads = g_new0(struct sect_thread, made->n_threads = 3);
	made->calls = g_new0(struct sect_call, made->n_calls = calls);
	for (unsigned i = 0; i < made->n_threads; i++)
		made->threads[i] =
			(struct sect_thread){ .name = 100 + i, .parent = SECT_NO_THREAD };
	for (unsigned i = 0; i < calls; i++)
		made->calls[i].thread = 1 + i % threads;
	for (size_t i = 0; i < n; i++) {
		made->events[i].key = 1000 + i;
		made->events[i].thread = made->calls[events[i].call].thread;
		made->events[i].size = events[i].size ?: 4;
		made->calls[events[i].call].end = i + 1;
		if (i && events[i].call > events[i - 1].call)
			made->calls[events[i].call].begin = i;
		made->events[i].flags |= SECT_PREEMPTIBLE | SECT_CONTENDED;
	}
	return made;
}

#define EVENT(call_, kind_, pc_, addr_) { .call = call_, .kind = kind_, .pc = pc_, .addr = addr_ }
#define OBJECT(addr_) { .kind = SECT_ALLOC, .pc = 1, .addr = addr_, .size = 64 }

#define VALUE(call_, kind_, pc_, addr_, value_) \
	{ .call = call_,                        \
	  .kind = kind_,                        \
	  .pc = pc_,                            \
	  .addr = addr_,                        \
	  .value = value_,                      \
	  .flags = SECT_HAS_VALUE }
#define MUTEX(call_, kind_, addr_) \
	{ .call = call_, .kind = kind_, .pc = 9, .addr = addr_, .size = SECT_LOCK_MUTEX }
#define LOCKED(call_, addr_, ...)                                                        \
	MUTEX(call_, SECT_LOCK, addr_), MUTEX(call_, SECT_ACQUIRED, addr_), __VA_ARGS__, \
		MUTEX(call_, SECT_UNLOCK, addr_)
#define RUN(calls, threads, ...)                                                                \
	run_of((struct sect_event[]){ __VA_ARGS__ },                                            \
	       sizeof((struct sect_event[]){ __VA_ARGS__ }) / sizeof(struct sect_event), calls, \
	       threads)

static double no_interest(void *context, uint32_t pc)
{
	return 1;
}

// The pairs of programs that make an object and then use it.
typedef struct pairing {
	struct tally *tested;
	struct pairs *pairs;
	GPtrArray *progs;
} pairing;

static struct pairing pairing_new(void)
{
	struct tally *tested = tally_new();

	return (struct pairing){ tested,
				 pairs_new(&(struct pairs_opts){ false, tested, no_interest }),
				 g_ptr_array_new_with_free_func((GDestroyNotify)syz_prog_free) };
}

static void pairing_clear(struct pairing *p)
{
	pairs_free(p->pairs);
	tally_free(p->tested);
	g_ptr_array_unref(p->progs);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pairing, pairing_clear)

// Takes @taken, and returns its second call.
static struct call_ref learn(struct pairing *p, struct run *taken)
{
	g_autoptr(run) made = taken;
	struct syz_prog *prog = parse("r0 = eventfd(0x0)\nfsync(r0)");
	g_autoptr(footprints) found = footprints_create(made, prog, in_order, NULL);

	g_ptr_array_add(p->progs, prog);
	for (unsigned i = 0; i < 2; i++)
		pairs_add(p->pairs, (struct call_ref){ prog, i }, made, &found->of_call[i]);
	return (struct call_ref){ prog, 1 };
}

static void a_field_pairs_calls_across_runs(void **state)
{
	g_auto(pairing) p = pairing_new();
	struct call_ref writer =
		learn(&p, RUN(2, 1, OBJECT(HEAP), EVENT(0, SECT_WRITE, 10, HEAP + 8),
			      EVENT(1, SECT_WRITE, 11, HEAP + 8)));
	struct call_ref reader =
		learn(&p, RUN(2, 1, OBJECT(HEAP + 512), EVENT(1, SECT_READ, 20, HEAP + 520),
			      EVENT(1, SECT_READ, 21, HEAP + 528)));
	g_autoptr(GArray) orders = pairs_orders(p.pairs, writer, reader);
	struct pair pair;

	// The write and the read of its field, with either in the lead; not the write that
	// initialises.
	assert_int_equal(pairs_count(p.pairs), 2);
	assert_int_equal(orders->len, 1);
	assert_true(g_array_index(orders, uint64_t, 0) == feedback_order(11, 20, 0));
	assert_true(pairs_take(p.pairs, &pair));
	assert_true(pair.lead.prog == reader.prog && pair.lead.index == 1 && pair.lead.owner == 1);
	assert_true(pair.rival.prog == writer.prog && pair.lead_pc == 20 && pair.rival_pc == 11);
	// Its suspect has come to no test, which makes it dearer than the other.
	assert_true(pairs_take(p.pairs, &pair));
	assert_int_equal(pair.lead_pc, 11);
}

static void a_read_outside_the_writers_lock_is_raced_first(void **state)
{
	g_auto(pairing) p = pairing_new();
	struct pair pair;

	learn(&p, RUN(2, 1, OBJECT(HEAP), LOCKED(1, HEAP, EVENT(1, SECT_WRITE, 10, HEAP + 8))));
	learn(&p, RUN(2, 1, OBJECT(HEAP), LOCKED(1, HEAP, EVENT(1, SECT_READ, 20, HEAP + 8))));
	// The same field of another object is another lock.
	learn(&p, RUN(2, 1, OBJECT(HEAP), OBJECT(HEAP + 512),
		      LOCKED(1, HEAP + 512, EVENT(1, SECT_READ, 30, HEAP + 8))));
	for (int i = 0; i < 2; i++) {
		assert_true(pairs_take(p.pairs, &pair));
		assert_int_equal(i ? pair.rival_pc : pair.lead_pc, 30);
	}
}

static void a_rival_is_chosen_that_changes_the_value(void **state)
{
	g_auto(pairing) p = pairing_new();
	struct pair pair;

	learn(&p,
	      RUN(2, 1, VALUE(1, SECT_READ, 20, GLOBAL, 7), VALUE(1, SECT_READ, 21, GLOBAL, 7)));
	learn(&p, RUN(2, 1, VALUE(1, SECT_WRITE, 10, GLOBAL, 7)));
	assert_true(pairs_take(p.pairs, &pair) && pair.lead_pc == 20 && pair.is_silent);

	struct call_ref other = learn(&p, RUN(2, 1, VALUE(1, SECT_WRITE, 10, GLOBAL, 8)));

	do
		assert_true(pairs_take(p.pairs, &pair));
	while (pair.rival_pc != 10);
	assert_true(pair.rival.prog == other.prog && !pair.is_silent);
}

static void calls_that_nest_two_locks_in_both_orders_are_paired(void **state)
{
	g_auto(pairing) p = pairing_new();

	learn(&p, RUN(2, 1, OBJECT(HEAP), LOCKED(1, HEAP, MUTEX(1, SECT_LOCK, GLOBAL))));
	learn(&p, RUN(2, 1, OBJECT(HEAP + 512),
		      LOCKED(1, HEAP + 512, EVENT(1, SECT_LOCK, 20, GLOBAL))));
	assert_int_equal(pairs_count(p.pairs), 0);
	learn(&p, RUN(2, 1, OBJECT(HEAP), LOCKED(1, GLOBAL, EVENT(1, SECT_LOCK, 30, HEAP))));
	assert_int_equal(pairs_count(p.pairs), 4);
}

static void a_call_needs_those_that_changed_what_it_reads(void **state)
{
	g_autoptr(syz_prog) prog =
		parse("r0 = eventfd(0x0)\nfsync(r0)\nfsync(r0)\nfsync(r0)\ngetpid()");
	g_autoptr(run) made =
		RUN(5, 1, OBJECT(HEAP), VALUE(1, SECT_WRITE, 10, GLOBAL, 1),
		    VALUE(2, SECT_WRITE, 10, GLOBAL, 1), VALUE(3, SECT_WRITE, 11, HEAP, 1),
		    VALUE(4, SECT_READ, 20, GLOBAL, 1));
	g_autoptr(footprints) found = footprints_create(made, prog, in_order, NULL);

	assert_int_equal(found->of_call[4].needs, 1 << 0 | 1 << 1);
}

static void what_a_blocked_call_does_at_the_exit_is_not_its_footprint(void **state)
{
	g_autoptr(syz_prog) prog = parse("pause()");
	g_autoptr(run) made =
		RUN(2, 2, EVENT(0, SECT_READ, 10, GLOBAL), EVENT(1, SECT_READ, 20, GLOBAL),
		    EVENT(0, SECT_WRITE, 11, GLOBAL));

	made->calls[1].nr = SYS_exit_group;

	g_autoptr(footprints) found =
		footprints_create(made, prog, (unsigned[]){ 0, NOT_IN_PROGRAM }, NULL);

	assert_true(found->of_event[0] && !found->of_event[1] && !found->of_event[2]);
}

static void a_reference_keeps_its_holder_from_the_last_put(void **state)
{
	struct touch use = { .kind = TOUCH_READ,
			     .bounds_use = true,
			     .guards = { 1, { { 5, true, true } } } };
	struct touch release = { .kind = TOUCH_FREE, .guards = { 1, { { 5, false, true } } } };

	assert_true(!suspect_of(&use, &release).prior);
	release.guards.held[0].is_shared = true;
	assert_true(suspect_of(&use, &release).prior);
}

static void calls_of_a_users_program_that_meet_are_paired_once(void **state)
{
	const struct sect_event events[] = { EVENT(0, SECT_WRITE, 10, HEAP),
					     EVENT(1, SECT_READ, 20, HEAP),
					     EVENT(1, SECT_READ, 21, HEAP),
					     EVENT(2, SECT_WRITE, 30, HEAP) };
	g_autoptr(syz_prog) prog = parse("r0 = eventfd(0x0)\nfsync(r0)\nclose(r0)");
	g_autoptr(run) made = run_of(events, 4, 3, 1);
	g_autoptr(own_pairs) own = own_pairs_new();
	struct pair pair;

	for (int i = 0; i < 2; i++)
		own_pairs_add(own, prog, made, (unsigned[]){ 0, 1, 2 });
	// The first call makes what the others need.
	assert_true(own_pairs_take(own, rng, no_interest, NULL, &pair));
	assert_true(pair.lead.index == 1 && pair.rival.index == 2 && pair.rival_pc == 30);
	assert_false(own_pairs_take(own, rng, no_interest, NULL, &pair));
}

static GArray *backtracks_of(const struct run *run)
{
	g_autoptr(order) order = order_create(run);

	return feedback_backtracks(run, order, NULL, 0);
}

// The second call is expected to make the write @expected, unless that is NULL.
static GArray *gaps_given(const struct run *run, bool two_cpus, const struct touch *expected)
{
	g_autoptr(syz_prog) prog = parse("getpid() (async)\ngetpid()");
	g_autoptr(footprints) found = footprints_create(run, prog, in_order, NULL);
	g_autoptr(order) order = order_create(run);
	g_autoptr(GArray) backtracks = backtracks_of(run);
	g_autoptr(GArray) writes = g_array_new(false, false, sizeof(struct touch));
	g_autoptr(tally) tested = tally_new();

	g_array_append_vals(writes, expected, !!expected);
	return gaps_find(
		run, backtracks,
		&(struct gap_opts){ order, NULL, 0, two_cpus, found, tested, writes, 0, 1 });
}

static GArray *gaps_of(const struct run *run, bool two_cpus)
{
	return gaps_given(run, two_cpus, NULL);
}

// Takes @taken. A bit for each point whose gap has a suspect.
static unsigned suspect_points(struct run *taken, const struct touch *expected)
{
	g_autoptr(run) made = taken;
	g_autoptr(GArray) gaps = gaps_given(made, false, expected);
	unsigned points = 0;

	array_each(struct gap, gap, gaps)
		points |= gap->n_suspects ? 1 << gap->event : 0;
	return points;
}

static void only_a_change_between_two_accesses_is_suspect(void **state)
{
	for (unsigned value = 1; value <= 2; value++)
		assert_int_equal(suspect_points(RUN(2, 2, VALUE(0, SECT_READ, 10, HEAP, 1),
						    VALUE(0, SECT_READ, 11, HEAP, 1),
						    EVENT(0, SECT_READ, 12, HEAP + 64),
						    VALUE(1, SECT_WRITE, 20, HEAP, value)),
						NULL),
				 value == 1 ? 0 : 1 << 1);
}

static void a_lock_is_suspect_after_a_stale_read(void **state)
{
	for (unsigned stale = 0; stale < 2; stale++) {
		unsigned points =
			suspect_points(RUN(2, 2, EVENT(0, SECT_READ, 10, HEAP + (stale ? 8 : 24)),
					   EVENT(0, SECT_READ, 11, HEAP + 32),
					   LOCKED(0, HEAP, EVENT(0, SECT_READ, 12, HEAP + 16)),
					   LOCKED(1, HEAP, EVENT(1, SECT_WRITE, 20, HEAP + 8),
						  EVENT(1, SECT_WRITE, 21, HEAP + 16))),
				       NULL);

		assert_int_equal(points, stale ? 1 << 1 | 1 << 2 : 0);
	}
}

static void a_write_that_the_lead_has_forestalled_is_suspect(void **state)
{
	const struct touch write = { GLOBAL, .value = 1, .place = 21, .kind = TOUCH_WRITE,
				     .has_value = true };

	for (int known = 0; known < 2; known++)
		assert_int_equal(suspect_points(RUN(2, 2, VALUE(0, SECT_READ, 10, GLOBAL, 0),
						    VALUE(0, SECT_WRITE, 11, GLOBAL, 1),
						    VALUE(1, SECT_READ, 10, GLOBAL, 1)),
						known ? &write : NULL),
				 known << 1);
}

static void a_lead_is_parked_between_two_locks_that_its_rival_takes_the_other_way(void **state)
{
	g_auto(pairing) p = pairing_new();
	struct call_ref rival =
		learn(&p, RUN(2, 1, LOCKED(1, GLOBAL + 64, MUTEX(1, SECT_LOCK, GLOBAL))));
	g_autoptr(GArray) nestings = pairs_writes(p.pairs, rival);

	assert_int_equal(nestings->len, 1);
	assert_int_equal(
		suspect_points(RUN(2, 2, LOCKED(0, GLOBAL, MUTEX(0, SECT_LOCK, GLOBAL + 64)),
				   LOCKED(1, GLOBAL + 64, MUTEX(1, SECT_LOCK, GLOBAL))),
			       &g_array_index(nestings, struct touch, 0)),
		1 << 2);
}

static void a_rival_is_held_until_the_lead_has_timed_out(void **state)
{
	g_autoptr(run) made =
		RUN(2, 2, EVENT(0, SECT_READ, 10, HEAP + 64), EVENT(0, SECT_READ, 11, HEAP),
		    EVENT(1, SECT_ENTER, 0, 0), EVENT(1, SECT_WRITE, 20, HEAP));

	made->switches = g_new0(struct sect_switch, made->n_switches = 1);
	made->switches[0] = (struct sect_switch){
		.at = { .kind = SECT_BLOCK, .value = 1000000, .thread = 1 }, .index = 2, .to = 2
	};

	g_autoptr(GArray) gaps = gaps_of(made, false);
	const struct gap *gap = &g_array_index(gaps, struct gap, gaps->len - 1);

	assert_true(gap->event == 2 && gap->rule.hold_ms > 1 && gap->n_suspects == 1);
}

static void a_section_without_preemption_is_split_only_with_two_cpus(void **state)
{
	const struct sect_event events[] = { EVENT(0, SECT_READ, 10, HEAP),
					     EVENT(0, SECT_READ, 11, HEAP),
					     EVENT(1, SECT_WRITE, 20, HEAP) };
	g_autoptr(run) made = run_of(events, 3, 2, 2);

	made->events[0].flags = made->events[1].flags = SECT_ATOMIC;

	g_autoptr(GArray) one = gaps_of(made, false), two = gaps_of(made, true);

	assert_int_equal(one->len, 0);
	assert_int_equal(two->len, 1);
	assert_true(g_array_index(two, struct gap, 0).freezes);
	assert_int_equal(g_array_index(two, struct gap, 0).event, 1);
}

static void time_passes_at_the_last_use_before_a_workers_free(void **state)
{
	const struct sect_event events[] = { EVENT(0, SECT_READ, 10, HEAP),
					     EVENT(0, SECT_READ, 11, HEAP),
					     EVENT(1, SECT_FREE, 20, HEAP) };
	g_autoptr(run) made = run_of(events, 3, 2, 2);

	made->threads[2].kind = SECT_THREAD_WORK;
	made->threads[2].born = 2;
	made->events[1].flags = SECT_PREEMPTIBLE;

	g_autoptr(GArray) gaps = gaps_of(made, false);
	g_autoptr(tally) tried = tally_new();
	const struct gap *gap = &g_array_index(gaps, struct gap, 0);

	assert_int_equal(gaps->len, 1);
	assert_true(gap->event == 1 && gap->rule.hold_ms && gap_cost(gap, tried) == 1);
	gap_note_tried(gap, 1, tried);
	assert_true(gap_cost(gap, tried) > 8 && isfinite(gap_cost(gap, tried)));
}

static void no_gap_is_opened_under_a_lock_that_the_other_call_needs_first(void **state)
{
	const struct sect_event events[] = {
		EVENT(0, SECT_LOCK, 9, HEAP + 64),      EVENT(0, SECT_ACQUIRED, 9, HEAP + 64),
		EVENT(0, SECT_READ, 10, HEAP),          EVENT(0, SECT_UNLOCK, 11, HEAP + 64),
		EVENT(0, SECT_READ, 12, HEAP),          EVENT(1, SECT_LOCK, 19, HEAP + 64),
		EVENT(1, SECT_ACQUIRED, 19, HEAP + 64), EVENT(1, SECT_UNLOCK, 19, HEAP + 64),
		EVENT(1, SECT_WRITE, 20, HEAP),
	};
	g_autoptr(run) made = run_of(events, G_N_ELEMENTS(events), 2, 2);

	for (size_t i = 0; i < made->n_events; i++)
		made->events[i].size = SECT_LOCK_MUTEX;

	g_autoptr(GArray) gaps = gaps_of(made, false);
	unsigned points = 0;

	array_each(struct gap, gap, gaps)
		points |= 1 << gap->event;
	assert_int_equal(points, 1 << 0 | 1 << 4);
}

static void the_set_up_has_no_part_in_a_race(void **state)
{
	const struct sect_event events[] = { EVENT(0, SECT_WRITE, 10, HEAP),
					     EVENT(1, SECT_READ, 20, HEAP) };
	g_autoptr(run) made = run_of(events, 2, 2, 2);
	g_autoptr(order) order = order_create(made);
	g_autoptr(GArray) all = feedback_backtracks(made, order, NULL, 0),
			  late = feedback_backtracks(made, order, NULL, 1);

	assert_true(all->len == 1 && !late->len);
}

static void gaps_and_orders(void **state)
{
	const struct sect_event check = EVENT(0, SECT_READ, 10, HEAP),
				use = EVENT(0, SECT_READ, 12, HEAP);
	const struct sect_event other = EVENT(0, SECT_READ, 11, HEAP + 64),
				write = EVENT(1, SECT_WRITE, 20, HEAP);
	g_autoptr(run) serial = run_of((struct sect_event[]){ check, other, use, write }, 4, 2, 2);
	g_autoptr(run) raced = run_of((struct sect_event[]){ check, other, write, use }, 4, 2, 2);
	g_autoptr(GArray) conflicts = backtracks_of(serial), reordered = backtracks_of(raced);
	g_autoptr(GArray) gaps = gaps_of(serial, false);
	g_autoptr(tally) orders = tally_new(), edges = tally_new();
	unsigned points = 0;

	array_each(struct gap, gap, gaps) {
		assert_true(gap->rule.key == 1000 + gap->event && gap->rule.to == 102);
		points |= 1 << gap->event;
	}
	assert_int_equal(points, 7);
	assert_int_equal(feedback_orders(orders, serial, conflicts), 2);
	assert_int_equal(feedback_orders(orders, serial, conflicts), 0);
	assert_int_equal(feedback_orders(orders, raced, reordered), 1);
	assert_int_equal(feedback_edges(edges, serial), 4);
	assert_int_equal(feedback_edges(edges, raced), 0);
}

static void calls_of_a_run_are_matched_with_the_program(void **state)
{
	g_autoptr(syz_prog) prog = parse("close(0x3) (async)\nclose(0x4)");
	g_autoptr(run) made = run_of(NULL, 0, 3, 2);
	g_autoptr(program) lowered = NULL;

	assert_ok(program_from_syz(table, prog, "a", &lowered));
	for (int i = 0; i < 3; i++) {
		made->calls[i].nr = SYS_close;
		made->calls[i].args[0] = 5 - i;
	}

	g_autofree unsigned *indexes = feedback_match_calls(made, prog, lowered);

	assert_memory_equal(indexes, ((unsigned[]){ NOT_IN_PROGRAM, 1, 0 }), 3 * sizeof(unsigned));
}

static void a_gap_is_forecast_to_show_the_orders_that_it_does(void **state)
{
	const struct sect_event check = EVENT(0, SECT_READ, 10, HEAP),
				use = EVENT(0, SECT_READ, 12, HEAP),
				write = EVENT(1, SECT_WRITE, 20, HEAP);
	g_autoptr(run) serial = run_of((struct sect_event[]){ check, use, write }, 3, 2, 2);
	g_autoptr(run) raced = run_of((struct sect_event[]){ check, write, use }, 3, 2, 2);
	g_autoptr(GArray) conflicts = backtracks_of(serial), reordered = backtracks_of(raced);
	g_autoptr(forecast) made = forecast_create(serial, conflicts);
	g_autoptr(tally) orders = tally_new(), expected = tally_new();

	feedback_orders(orders, serial, conflicts);
	forecast_update(made, orders, expected);
	assert_int_equal(forecast_novelty(made, 0, 0).later, 2);
	assert_true(!forecast_novelty(made, 0, 0).splits && forecast_novelty(made, 0, 1).splits);
	assert_int_equal(forecast_novelty(made, 0, 1).at_gap, 1);
	assert_int_equal(forecast_novelty(made, 0, 2).at_gap, 0);
	assert_int_equal(feedback_orders(orders, raced, reordered), 1);
	forecast_update(made, orders, expected);
	assert_int_equal(forecast_novelty(made, 0, 1).at_gap, 0);
	assert_int_equal(forecast_novelty(made, 0, 0).later, 2);
	forecast_expect(made, 0, 0, expected);
	forecast_update(made, orders, expected);
	assert_int_equal(forecast_novelty(made, 0, 0).at_gap + forecast_novelty(made, 0, 0).later,
			 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_field_pairs_calls_across_runs),
		cmocka_unit_test(a_read_outside_the_writers_lock_is_raced_first),
		cmocka_unit_test(a_rival_is_chosen_that_changes_the_value),
		cmocka_unit_test(calls_that_nest_two_locks_in_both_orders_are_paired),
		cmocka_unit_test(a_call_needs_those_that_changed_what_it_reads),
		cmocka_unit_test(what_a_blocked_call_does_at_the_exit_is_not_its_footprint),
		cmocka_unit_test(a_reference_keeps_its_holder_from_the_last_put),
		cmocka_unit_test(calls_of_a_users_program_that_meet_are_paired_once),
		cmocka_unit_test(only_a_change_between_two_accesses_is_suspect),
		cmocka_unit_test(a_lock_is_suspect_after_a_stale_read),
		cmocka_unit_test(a_write_that_the_lead_has_forestalled_is_suspect),
		cmocka_unit_test(
			a_lead_is_parked_between_two_locks_that_its_rival_takes_the_other_way),
		cmocka_unit_test(a_rival_is_held_until_the_lead_has_timed_out),
		cmocka_unit_test(a_section_without_preemption_is_split_only_with_two_cpus),
		cmocka_unit_test(time_passes_at_the_last_use_before_a_workers_free),
		cmocka_unit_test(no_gap_is_opened_under_a_lock_that_the_other_call_needs_first),
		cmocka_unit_test(the_set_up_has_no_part_in_a_race),
		cmocka_unit_test(gaps_and_orders),
		cmocka_unit_test(calls_of_a_run_are_matched_with_the_program),
		cmocka_unit_test(a_gap_is_forecast_to_show_the_orders_that_it_does),
	};

	return cmocka_run_group_tests(tests, load_descriptions, NULL);
}
