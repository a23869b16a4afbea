// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "fuzz/syz_mutate.h"
#include "kbuild/kernel.h"
#include "run/syz_program.h"
#include "util/interrupt.h"
#include "util/term.h"

#define SAVE_EVERY_US (5 * G_USEC_PER_SEC)
#define FUNCTIONS_FILE "functions.json"

static const char *const tally_files[TALLIES] = { "state/edges", "state/kept-edges", "state/orders",
						  "state/learnt" };

static char *path_in(const struct campaign *c, const char *name)
{
	return g_build_filename(c->opts->dir, name, NULL);
}

static struct sr_error *open_folder(struct campaign *c)
{
	g_autofree char *state = path_in(c, "state"), *lock = path_in(c, "state/lock");
	g_autofree char *findings = path_in(c, "findings"), *figures = path_in(c, "stats.json");

	c->corpus_dir = path_in(c, "corpus");
	SR_TRY(file_make_dir(state));
	SR_TRY(file_lock_acquire(lock, "another campaign in the same folder", &c->lock));
	SR_TRY(file_make_dir(c->corpus_dir));
	if (c->opts->share)
		SR_TRY(file_make_dir(c->opts->share));

	g_autoptr(json_t) earlier = json_load_file(figures, 0, NULL);

	stats_from_json(&c->stats, earlier);
	return crash_store_open(findings, &c->crash_store);
}

static struct sr_error *check_calls(struct campaign *c)
{
	const GPtrArray *undescribed = c->generator->undescribed;
	g_autoptr(syz_prog) sample = NULL;

	if (!undescribed->len)
		return NULL;
	if (c->syz_mutate)
		return sr_error_wrap(syz_mutate(c->syz_mutate, c->generator, NULL, &sample),
				     "--calls");
	return sr_error_new(
		SR_ERR_INPUT,
		"\"%s\" names no call that the fuzzer can make\n"
		"hint: name a description file such as keys, or a call such as 'keyctl*'; with "
		"--syzkaller and its syz-mutate, any call of syzkaller's will do",
		(char *)undescribed->pdata[0]);
}

struct sr_error *campaign_open(const struct fuzz_opts *opts, struct campaign **ret)
{
	g_autoptr(campaign) c = g_new0(struct campaign, 1);

	c->opts = opts;
	c->rng = g_rand_new_with_seed(0);
	c->stats.history = g_array_new(false, false, sizeof(struct sample));
	c->entries = g_ptr_array_new_with_free_func(corpus_entry_free);
	c->by_maker = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					    (GDestroyNotify)g_ptr_array_unref);
	c->histories = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	c->seed_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	c->own_pairs = own_pairs_new();
	for (int i = 0; i < TALLIES; i++)
		c->tallies[i] = tally_new();
	c->pairs = pairs_new(&(struct pairs_opts){ opts->isolation, c->tallies[TALLY_LEARNT],
						   campaign_interest, c });
	SR_TRY(syz_table_load(opts->descriptions, &c->table));
	c->generator = generator_create(c->table, opts->calls, c->rng);
	c->syz_mutate = syz_mutate_find();
	SR_TRY(check_calls(c));
	SR_TRY(open_folder(c));
	SR_TRY(predictor_create(opts->training_log, &c->stats.predictor, &c->predictor));
	// A resumed campaign must not make the same programs again.
	g_rand_set_seed(c->rng, KEY(opts->seed, stats_runs(&c->stats)));
	SR_TRY(corpus_read_seeds(c));
	*ret = g_steal_pointer(&c);
	return NULL;
}

void campaign_close(struct campaign *c)
{
	if (!c)
		return;
	noise_free(c->noise);
	internals_destroy(c->internals);
	reached_close(c->reached);
	guide_destroy(c->guide);
	direction_destroy(c->direction);
	session_destroy(c->session);
	crash_store_close(c->crash_store);
	predictor_destroy(c->predictor);
	pairs_free(c->pairs);
	own_pairs_free(c->own_pairs);
	generator_destroy(c->generator);
	syz_table_free(c->table);
	for (int i = 0; i < TALLIES; i++)
		tally_free(c->tallies[i]);
	g_hash_table_unref(c->by_maker);
	g_ptr_array_unref(c->entries);
	g_queue_clear_full(&c->seeds, corpus_seed_free);
	g_hash_table_unref(c->seed_files);
	g_array_unref(c->stats.history);
	g_rand_free(c->rng);
	file_lock_release(c->lock);
	g_free(c->syz_mutate);
	g_free(c->corpus_dir);
	g_ptr_array_unref(c->histories);
	g_free(c);
}

const struct stats *campaign_stats(const struct campaign *c)
{
	return &c->stats;
}

const struct crash_store *campaign_crash_store(const struct campaign *c)
{
	return c->crash_store;
}

json_t *campaign_json(const struct campaign *c)
{
	json_t *json = stats_to_json(&c->stats);

	json_object_set_new(json, "findings", crash_store_json(c->crash_store));
	return json;
}

static uint64_t elapsed_ms(const struct campaign *c)
{
	return (g_get_monotonic_time() - c->started_us) / 1000;
}

bool campaign_is_over(const struct campaign *c)
{
	const struct fuzz_opts *opts = c->opts;

	return interrupt_pending() ||
	       (opts->max_seconds && elapsed_ms(c) / 1000 >= opts->max_seconds) ||
	       (opts->max_runs &&
		stats_runs(&c->stats) - stats_runs(&c->at_start) >= opts->max_runs) ||
	       (opts->max_findings &&
		crash_store_traces(c->crash_store) >= c->traces_at_start + opts->max_findings);
}

static void update_stats(struct campaign *c)
{
	c->stats.milliseconds = c->at_start.milliseconds + elapsed_ms(c);
	c->stats.edges = tally_size(c->tallies[TALLY_EDGES]);
	c->stats.orders = tally_size(c->tallies[TALLY_ORDERS]);
	c->stats.clusters = pairs_count(c->pairs);
}

// The keys are made of code addresses, so they hold for one kernel only.
static uint64_t stamp(const struct campaign *c)
{
	return key_of_text(c->session->kernel->id);
}

struct sr_error *campaign_save(struct campaign *c)
{
	g_autofree char *figures = path_in(c, "stats.json"), *picture = path_in(c, "coverage.svg");
	g_autofree char *functions = path_in(c, FUNCTIONS_FILE);

	update_stats(c);
	stats_sample(&c->stats);
	for (int i = 0; i < TALLIES; i++) {
		g_autofree char *path = path_in(c, tally_files[i]);

		SR_TRY(tally_save(c->tallies[i], stamp(c), path));
	}

	g_autoptr(json_t) json = campaign_json(c);
	g_autofree char *plot = stats_plot(&c->stats);

	c->saved_us = g_get_monotonic_time();
	SR_TRY(file_write(picture, plot, strlen(plot)));
	SR_TRY(reached_save(c->reached, functions));
	return json_save(figures, json);
}

struct sr_error *campaign_tick(struct campaign *c)
{
	const struct stats *s = &c->stats;

	update_stats(c);
	term_progress("%" PRIu64 " s, %" PRIu64 " runs, %" PRIu64 " programs, %" PRIu64
		      " edges, %" PRIu64 " orders, %u finding%s",
		      s->milliseconds / 1000, stats_runs(s), s->programs, s->edges, s->orders,
		      c->crash_store->items->len, plural(c->crash_store->items->len));
	if (g_get_monotonic_time() - c->saved_us < SAVE_EVERY_US)
		return NULL;
	SR_TRY(campaign_save(c));

	// Others may be tidying the folder. That is no reason to stop.
	g_autoptr(sr_error) err = corpus_read_shared(c);

	if (err)
		term_note("%s", err->message);
	return NULL;
}

struct sr_error *campaign_lower(const struct campaign *c, const struct syz_prog *prog,
				struct program **ret)
{
	SR_TRY(program_from_syz(c->table, prog, FINDING_SYZ, ret));
	(*ret)->memory_mib = c->opts->memory_mib;
	return NULL;
}

double campaign_interest(void *campaign, uint32_t pc)
{
	struct campaign *c = campaign;

	return c->guide ? nearness_weight(direction_nearness(c->direction, pc)) : 1;
}

void campaign_use(struct campaign *c, const struct fuzz_trial *trial)
{
	session_set_program(c->session, trial->program);
	c->session->scope.flags =
		SECT_SCOPE_FROM_THREAD | (trial->two_cpus ? SECT_SCOPE_TWO_CPUS : 0);
	ptr_array_each(struct syz_call, call, trial->prog->calls)
		if (call->async && c->opts->marked)
			c->session->scope.flags |= SECT_SCOPE_MARKED;
}

struct sr_error *campaign_start(struct campaign *c, struct kernel *kernel,
				const struct session_opts *opts)
{
	g_autoptr(program) none = program_new(PROGRAM_SYZ, FINDING_SYZ);
	g_autofree char *functions = path_in(c, FUNCTIONS_FILE);

	SR_TRY(session_create(kernel, none, opts, &c->session));
	while (c->histories->len < 2 * c->session->runner->slots)
		g_ptr_array_add(c->histories, history_new());
	if (c->opts->targets || c->opts->target_patch)
		SR_TRY(direction_create(c->session->symtab, c->opts->targets, c->opts->target_patch,
					&c->direction));
	if (c->direction && campaign_has(c, FUZZ_DIRECTION))
		c->guide = guide_create(c->direction, c->generator);
	else
		c->generator->favours = (struct favours){ sift_yield, c };
	c->reached = reached_open(c->session->symtab, kernel->id, functions);
	for (int i = 0; i < TALLIES; i++) {
		g_autofree char *path = path_in(c, tally_files[i]);

		SR_TRY(tally_load(c->tallies[i], stamp(c), path));
	}
	c->noise = noise_new(c->session->symtab, c->direction);
	c->internals = internals_create(c->session->symtab);
	c->at_start = c->stats;
	c->traces_at_start = crash_store_traces(c->crash_store);
	c->started_us = c->saved_us = g_get_monotonic_time();
	return NULL;
}
