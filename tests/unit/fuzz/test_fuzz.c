// SPDX-License-Identifier: GPL-2.0-or-later
// How the fuzzer makes programs, and what it stores.
#include <math.h>

#include "programs.h"

#include "fuzz/rng.h"
#include "fuzz/combine.h"
#include "fuzz/gaps.h"
#include "fuzz/guide.h"
#include "fuzz/history.h"
#include "fuzz/mutate.h"
#include "fuzz/results.h"
#include "fuzz/seeds.h"
#include "fuzz/crash_store.h"
#include "fuzz/stats.h"
#include "fuzz/direction.h"
#include "run/syz_program.h"
#include "util/file.h"

static struct generator *generator_of(const char *pattern)
{
	return generator_create(table, pattern ? (char *[]){ (char *)pattern, NULL } : NULL, rng);
}

static void every_described_call_can_be_made(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);

	ptr_array_each(struct syz_signature, signature, syz_table_signatures(table)) {
		for (int i = 0; i < 3; i++) {
			g_autoptr(syz_prog) prog = syz_prog_new();
			unsigned at = 0;

			generate_call(g, prog, &at, signature);
			assert_sound(prog, true);
		}
	}
}

static void mutants_and_combinations_are_sound(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);

	for (int round = 0; round < 100; round++) {
		g_autoptr(syz_prog) a = generate_program(g), b = generate_program(g);
		struct call_ref first = { a, below(rng, a->calls->len) };
		const struct syz_prog *other = round % 2 ? a : b;
		struct call_ref second = { other, below(rng, other->calls->len) };
		g_autoptr(syz_prog) pair = combine_calls(g, first, second);
		g_autoptr(syz_prog) race = combine_race(pair, round % 3 == 0);
		g_autoptr(syz_prog) duplicated =
			combine_duplicates(rng, a, combine_draw_duplicate(rng, a));

		assert_sound(race, true);
		assert_true(syz_prog_call(race, race->calls->len - 2)->async);
		assert_sound(duplicated, true);
		assert_false(syz_prog_call(duplicated, duplicated->calls->len - 1)->async);
		for (int i = 0; i < 4; i++) {
			assert_true(mutate_program(g, NULL, a));
			assert_sound(a, false);
		}
	}
}

static void calls_are_limited_by_name(void **state)
{
	g_autoptr(generator) keys = generator_of("keys"), timers = generator_of("timerfd_*"),
			     none = generator_of("kees");
	g_autoptr(syz_prog) prog = parse("r0 = socket(0x2, 0x1, 0x0)\nlisten(r0, 0x1)\nclose(r0)");

	ptr_array_each(struct syz_signature, signature, keys->enabled)
		assert_string_equal(signature->group, "keys");
	assert_int_equal(timers->enabled->len, 4); // with close
	assert_true(generator_allows(timers, syz_prog_call(prog, 0)));
	assert_false(generator_allows(timers, syz_prog_call(prog, 1)));
	assert_true(generator_allows(timers, syz_prog_call(prog, 2)));
	assert_true(!none->enabled->len && none->undescribed->len == 1 && !keys->undescribed->len);
}

static void calls_of_two_programs_get_one_object(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	g_autoptr(syz_prog) a = parse("r0 = eventfd(0x1)\nfsync(r0)");
	g_autoptr(syz_prog) b = parse("r0 = eventfd(0x2)\nclose(r0)");
	g_autoptr(syz_prog) pair =
		combine_calls(g, (struct call_ref){ a, 1 }, (struct call_ref){ b, 1 });
	unsigned object = syz_prog_call(pair, 0)->defines, n = pair->calls->len;

	assert_true(call_uses(syz_prog_call(pair, n - 1), object));
	assert_true(call_uses(syz_prog_call(pair, n - 2), object));
}

static void a_rival_gets_the_object_that_the_lead_touched_and_its_name(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	g_autoptr(syz_prog) a = parse("r0 = creat(&AUTO='./a\\x00', 0x0)\ngetpid()\n"
				      "r1 = creat(&AUTO='./b\\x00', 0x0)\nfsync(r1)");
	g_autoptr(syz_prog) b = parse("r0 = creat(&AUTO='./long\\x00', 0x0)\n"
				      "fchownat(r0, &AUTO='./long\\x00', 0x0, 0x0, 0x0)");

	for (int i = 0; i < 10; i++) {
		g_autoptr(syz_prog) pair = combine_calls(g, (struct call_ref){ a, 3, 1 << 1, 1 },
							 (struct call_ref){ b, 1, 0, 1 });
		g_autofree char *text = syz_prog_print(pair);

		assert_sound(pair, true);
		assert_contains(text, "fchownat(r0, &AUTO='./a\\x00'");
		assert_contains(text, "fsync(r1)");
		assert_null(strstr(text, "getpid"));
	}
}

static void a_kind_of_object_with_few_calls_gets_them_often(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	const struct syz_type *timer = syz_table_find(table, "timerfd_create")->result;
	unsigned own = 0;

	for (int i = 0; i < 1000; i++)
		own += g_str_has_prefix(generate_choice_for(g, timer)->name, "timerfd_");
	assert_in_range(own, 250, 500); // with a weight of 4 each, 90
}

static void a_call_often_names_the_address_of_an_earlier_one(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	unsigned same = 0;

	for (int i = 0; i < 100; i++) {
		g_autoptr(syz_prog) prog =
			parse("r0 = socket$inet_udp(0x2, 0x2, 0x0)\n"
			      "bind$inet(r0, &AUTO={0x2, 0x1234, @loopback=0x7f000001}, AUTO)\n");
		unsigned at = 2;

		generate_call(g, prog, &at, syz_table_find(table, "connect$inet"));
		assert_sound(prog, true);

		g_autofree char *text = syz_prog_print(prog);

		same += strstr(strstr(text, "connect"), "0x1234, @loopback") != NULL;
	}
	assert_in_range(same, 40, 80);
}

static void the_calls_of_a_sockets_family_are_chosen_most(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	const struct syz_type *udp6 = syz_table_find(table, "socket$inet6_udp")->result;
	unsigned binds = 0, locks = 0;

	for (int i = 0; i < 2000; i++) {
		const char *name = generate_choice_for(g, udp6)->name;

		binds += streq(name, "bind$inet6");
		locks += streq(name, "flock");
	}
	assert_true(binds > 20 && binds > 4 * locks);
}

static void mutation_favours_the_slot_that_pays(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	g_autoptr(tally) learnt = tally_new();
	uint64_t paying = 0;
	unsigned chosen = 0;

	for (int i = 0; i < 300; i++) {
		g_autoptr(syz_prog) prog = parse("fallocate(0x3, 0x0, 0x0, 0x0)");
		unsigned at = 0;
		uint64_t slot = mutate_call(g, learnt, prog, &at);

		paying = paying ?: slot;
		mutate_reward(learnt, slot, slot == paying);
		chosen += slot == paying;
	}
	assert_in_range(chosen, 220, 300); // by chance alone, 75
}

static struct sr_error *has_four_calls(void *context, const struct past_run *runs, unsigned n,
				       bool *ret)
{
	for (*ret = false; n--;)
		*ret |= runs[n].prog->calls->len == 4;
	return NULL;
}

static void the_run_that_prepared_a_failure_is_found(void **state)
{
	g_autoptr(syz_prog) harmless = parse("r0 = eventfd(0x0)\nfsync(r0)");
	g_autoptr(syz_prog) cause =
		parse("r0 = eventfd(0x1)\nfsync(r0) (async)\ngetpid()\nclose(r0)");
	g_autoptr(syz_prog) joined = history_join(cause, harmless);

	for (unsigned at = 0; at <= 7; at++) {
		g_autoptr(GArray) history = history_new();
		const struct past_run *found;

		for (unsigned i = 0; i < 7; i++)
			history_add(history, i == at ? cause : harmless, NULL);
		assert_ok(history_find_cause(history, has_four_calls, NULL, &found));
		assert_ptr_equal(found,
				 at < 7 ? &g_array_index(history, struct past_run, at) : NULL);
	}
	assert_sound(joined, true);
	assert_false(call_depends_on(syz_prog_call(joined, joined->calls->len - 1),
				     syz_prog_call(joined, 0)));
}

static void the_model_knows_every_feature_of_a_gap(void **state)
{
	struct predictor_counts counts = { 0 };
	g_autoptr(predictor) p = NULL;
	g_autoptr(tally) tried = tally_new();
	struct features features = gap_features(&(struct gap){ 0 }, 1, tried);

	assert_ok(predictor_create(NULL, &counts, &p));
	for (unsigned i = 0; i < features.n; i++) {
		double before = predict_orders(p, &features);

		features.values[i]++;
		if (predict_orders(p, &features) == before)
			fail_msg("the model was trained without %s", features.names[i]);
	}
}

static void the_predictor_skips_what_is_poor_and_knows_its_recall(void **state)
{
	struct predictor_counts counts = { 0 };
	g_autoptr(predictor) p = NULL;
	unsigned would = 0, caught = 0;

	assert_fails(predictor_create("/nonexistent/log", &counts, &p), "/nonexistent/log");
	assert_ok(predictor_create(NULL, &counts, &p));
	for (int i = 0; i < 20000; i++) {
		bool good = percent(rng, 20), new = percent(rng, good ? 90 : 5);
		enum advice advice = predict_advise(p, good ? 0.9 : 0.05, rng);

		would += new;
		caught += new && advice == ADVICE_RUN;
		if (advice == ADVICE_SKIP)
			continue;
		predict_count(p, advice, new);
		assert_ok(predict_learn(p, &(struct features){ "gap" }, new));
	}
	assert_true(predict_precision(&counts) > 0.8);
	assert_true(fabs(predict_recall(&counts) - (double)caught / would) < 0.05);
}

static unsigned times_chosen(struct generator *g, const char *name)
{
	unsigned times = 0;

	for (int i = 0; i < 500; i++)
		times += streq(generate_choice_for(g, NULL)->name, name);
	return times;
}

static void the_nearest_call_is_favoured_until_it_gets_no_further(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	g_autoptr(direction) directed = NULL;

	assert_ok(direction_create(NULL, (char *[]){ "f", NULL }, NULL, &directed));

	g_autoptr(guide) made = guide_create(directed, g);

	assert_in_range(times_chosen(g, "flock"), 0, 10);
	guide_learn(made, "flock", 2);
	assert_in_range(times_chosen(g, "flock"), 60, 500);
	assert_true(guide_weight(made, 2) == 1 && guide_weight(made, 3) < 0.5);
	for (int i = 0; i < 1000; i++)
		guide_learn(made, "flock", 2);
	assert_in_range(times_chosen(g, "flock"), 0, 20);
}

static void a_favoured_value_is_used_where_it_fits(void **state)
{
	g_autoptr(generator) g = generator_of(NULL);
	g_autoptr(GArray) values = g_array_new(false, false, sizeof(uint64_t));
	unsigned times = 0;

	g->favours.values = g_array_append_vals(values, &(uint64_t){ 0x4321 }, 1);
	for (int i = 0; i < 100; i++) {
		g_autoptr(syz_prog) prog = syz_prog_new();

		generate_call(g, prog, &(unsigned){ 0 }, syz_table_find(table, "ioctl$TIOCMSET"));

		g_autofree char *text = syz_prog_print(prog);

		times += !!strstr(text, "0x4321");
	}
	assert_in_range(times, 20, 60);
}

static void a_target_is_a_place_or_a_patch(void **state)
{
	g_autoptr(direction) directed = NULL;
	const char *patch = "examples/timerfd-cancel/undo.patch";

	assert_fails(direction_create(NULL, (char *[]){ "fs/pipe.c", NULL }, NULL, &directed),
		     "FILE:LINE");
	assert_fails(direction_create(NULL, NULL, "LICENSE", &directed), "no hunk");
	assert_ok(direction_create(NULL, (char *[]){ "f", "fs/pipe.c:7", NULL }, patch, &directed));
	assert_int_equal(direction_nearness(directed, 1), NEARNESS_NONE);
}

static void collect(void *texts, const char *name, GBytes *text)
{
	g_string_append_len(texts, g_bytes_get_data(text, NULL), g_bytes_get_size(text));
}

static void a_database_gives_its_live_programs(void **state)
{
	g_autoptr(GString) texts = g_string_new(NULL);
	g_autoptr(GBytes) whole = NULL;

	assert_ok(file_read("tests/fuzz/corpus_db/small.db", 4096, &whole));
	assert_ok(seeds_read_database("db", whole, collect, texts));
	assert_string_equal(texts->str, "gettid()\ngetpid()\n");

	g_autoptr(GBytes) cut = g_bytes_new_from_bytes(whole, 0, g_bytes_get_size(whole) - 1);

	assert_fails(seeds_read_database("db", cut, collect, g_string_truncate(texts, 0)),
		     "record 5 of db");
	assert_string_equal(texts->str, "getuid()\ngettid()\n");
}

static void what_is_saved_comes_back(void **state)
{
	g_autoptr(tally) saved = tally_new(), loaded = tally_new();
	g_autoptr(crash_store) before = NULL, after = NULL;
	g_autoptr(temp_dir) dir = NULL;
	struct stored_crash *item;

	assert_ok(temp_dir_create(NULL, &dir));

	g_autofree char *path = g_build_filename(dir->path, "tally", NULL);

	tally_add(saved, 7, -1.5);
	assert_ok(tally_save(saved, 1, path));
	assert_ok(tally_load(loaded, 2, path));
	assert_int_equal(tally_size(loaded), 0);
	assert_ok(tally_load(loaded, 1, path));
	assert_true(tally_get(loaded, 7) == -1.5);

	assert_ok(crash_store_open(dir->path, &before));
	for (unsigned i = 1; i <= 2; i++) {
		assert_ok(crash_store_add(before, "BUG in f", i, &item));
		assert_ok(crash_store_settle(before, item));
	}
	assert_ok(crash_store_add(before, "BUG in f", 3, &item)); // and the campaign is killed
	assert_ok(crash_store_open(dir->path, &after));
	assert_int_equal(after->items->len, 1);
	item = after->items->pdata[0];
	assert_true(item->run == 1 && !item->has_trace && item->reason);
}

static void a_long_history_stays_small(void **state)
{
	g_autoptr(GArray) history = g_array_new(false, false, sizeof(struct sample));
	g_autoptr(GArray) reread = g_array_new(false, false, sizeof(struct sample));
	struct stats figures = { .history = history }, resumed = { .history = reread };

	for (; figures.edges < 100000; figures.edges++, figures.milliseconds += 5000)
		stats_sample(&figures);
	assert_in_range(history->len, 100, 512);
	assert_int_equal(g_array_index(history, struct sample, history->len - 1).edges, 99999);

	g_autoptr(json_t) json = stats_to_json(&figures);

	stats_from_json(&resumed, json);

	g_autofree char *plot = stats_plot(&figures), *same = stats_plot(&resumed);

	assert_int_equal(resumed.edges, figures.edges);
	assert_string_equal(plot, same);
	assert_contains(plot, " 620,0'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_described_call_can_be_made),
		cmocka_unit_test(mutants_and_combinations_are_sound),
		cmocka_unit_test(calls_are_limited_by_name),
		cmocka_unit_test(calls_of_two_programs_get_one_object),
		cmocka_unit_test(a_rival_gets_the_object_that_the_lead_touched_and_its_name),
		cmocka_unit_test(a_kind_of_object_with_few_calls_gets_them_often),
		cmocka_unit_test(a_call_often_names_the_address_of_an_earlier_one),
		cmocka_unit_test(the_calls_of_a_sockets_family_are_chosen_most),
		cmocka_unit_test(mutation_favours_the_slot_that_pays),
		cmocka_unit_test(the_run_that_prepared_a_failure_is_found),
		cmocka_unit_test(the_model_knows_every_feature_of_a_gap),
		cmocka_unit_test(the_predictor_skips_what_is_poor_and_knows_its_recall),
		cmocka_unit_test(the_nearest_call_is_favoured_until_it_gets_no_further),
		cmocka_unit_test(a_favoured_value_is_used_where_it_fits),

		cmocka_unit_test(a_target_is_a_place_or_a_patch),
		cmocka_unit_test(a_database_gives_its_live_programs),
		cmocka_unit_test(what_is_saved_comes_back),
		cmocka_unit_test(a_long_history_stays_small),
	};

	return cmocka_run_group_tests(tests, load_descriptions, NULL);
}
