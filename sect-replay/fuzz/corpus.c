// SPDX-License-Identifier: GPL-2.0-or-later
// The programs that a campaign starts from, and those that it keeps. A kept program is a file that
// is named by its hash, so campaigns can write to one folder without agreeing on anything.
#include <math.h>

#include "fuzz/campaign.h"
#include "fuzz/rng.h"
#include "fuzz/results.h"
#include "fuzz/seeds.h"
#include "run/syzkaller.h"
#include "syz/files.h"
#include "syz/lower.h"
#include "util/term.h"

#define MAX_SEED_CALLS 40 // as syzkaller's own programs have
#define MAX_COMPLAINTS 3
#define USUAL_ALIKE 30

void corpus_seed_free(void *data)
{
	struct seed *seed = data;

	g_free(seed->name);
	g_bytes_unref(seed->text);
	g_free(seed);
}

void corpus_entry_free(void *data)
{
	struct corpus_entry *entry = data;

	syz_prog_free(entry->prog);
	g_free(entry);
}

static void take_seed(void *context, const char *name, GBytes *text)
{
	struct campaign *c = context;
	struct seed *seed = g_new0(struct seed, 1);

	seed->name = g_strdup(name);
	seed->text = g_bytes_ref(text);
	g_queue_push_tail(&c->seeds, seed);
}

struct sr_error *corpus_read_shared(struct campaign *c)
{
	return c->opts->share ? seeds_read(c->opts->share, c->seed_files, take_seed, c) : NULL;
}

static struct sr_error *read_from(struct campaign *c, const char *path, enum origin origin)
{
	unsigned before = c->seeds.length;

	SR_TRY(seeds_read(path, c->seed_files, take_seed, c));
	for (GList *link = g_queue_peek_nth_link(&c->seeds, before); link; link = link->next)
		((struct seed *)link->data)->origin = origin;
	if (origin == ORIGIN_USER && c->seeds.length == before)
		term_note("%s holds no further program", path);
	return NULL;
}

struct sr_error *corpus_read_seeds(struct campaign *c)
{
	SR_TRY(read_from(c, c->corpus_dir, ORIGIN_FOLDER));
	c->stats.programs = c->seeds.length;
	for (char **path = c->opts->corpora; path && *path; path++)
		SR_TRY(read_from(c, *path, ORIGIN_USER));
	return corpus_read_shared(c);
}

void corpus_queue(struct campaign *c, const struct syz_prog *prog, enum origin origin,
		  uint64_t sign)
{
	char *text = syz_prog_print(prog);
	g_autoptr(GBytes) bytes = g_bytes_new_take(text, strlen(text));

	take_seed(c, "a program of the campaign", bytes);

	struct seed *seed = g_queue_peek_tail(&c->seeds);

	seed->origin = origin;
	seed->sign = sign;
}

void corpus_make_sequential(struct campaign *c, struct syz_prog *prog)
{
	prog->options = SYZ_DEFAULT_OPTIONS;
	ptr_array_each(struct syz_call, call, prog->calls) {
		call->async = false;
		call->rerun = call->fail_nth = call->process = call->line = 0;
		g_clear_pointer(&call->comment, g_free);
	}
	if (!syzkaller_is_at_hand())
		c->stats.refused_calls += syz_drop_refused(c->table, prog, NULL);
	for (unsigned i = prog->calls->len; i--;)
		if (i >= MAX_SEED_CALLS || !generator_allows(c->generator, syz_prog_call(prog, i)))
			syz_prog_remove_call(prog, i);
}

// Whether the program is new to the campaign, over all its sittings.
static bool is_first_time(struct campaign *c, const struct syz_prog *prog)
{
	g_autofree char *text = syz_prog_print(prog);

	return !tally_add(c->tallies[TALLY_LEARNT], KEY('s', key_of_text(text)), 1);
}

struct syz_prog *corpus_next_seed(struct campaign *c, enum origin *origin)
{
	for (struct seed *seed; (seed = g_queue_pop_head(&c->seeds));) {
		if (seed->sign && tally_get(c->tallies[TALLY_KEPT_EDGES], seed->sign)) {
			corpus_seed_free(seed);
			continue;
		}

		g_autoptr(syz_prog) prog = NULL;
		g_autoptr(sr_error) err = syz_read_program(seed->name, seed->text, &prog);

		*origin = seed->origin;
		corpus_seed_free(seed);
		if (err) {
			if (++c->stats.unreadable_seeds <=
			    c->at_start.unreadable_seeds + MAX_COMPLAINTS)
				term_note("passing over a program: %s", err->message);
			continue;
		}
		corpus_make_sequential(c, prog);
		if (prog->calls->len && (is_first_time(c, prog) || *origin == ORIGIN_FOLDER))
			return g_steal_pointer(&prog);
	}
	return NULL;
}

static struct sr_error *write_program(struct campaign *c, const char *dir, const char *text)
{
	char *path = g_strdup_printf("%s/%016" PRIx64 ".syz", dir, key_of_text(text));

	if (!g_hash_table_add(c->seed_files, path))
		return NULL;
	c->stats.programs += dir == c->corpus_dir;
	return file_write(path, text, strlen(text));
}

static GPtrArray *entries_like(struct campaign *c, const struct corpus_entry *entry)
{
	char *maker = syz_prog_call(entry->prog, entry->owner - 1)->name;

	if (!g_hash_table_contains(c->by_maker, maker))
		g_hash_table_insert(c->by_maker, maker, g_ptr_array_new());
	return g_hash_table_lookup(c->by_maker, maker);
}

struct sr_error *corpus_keep(struct campaign *c, struct syz_prog *prog, double distance)
{
	struct corpus_entry *entry = g_new0(struct corpus_entry, 1);
	g_autofree char *text = syz_prog_print(prog);

	entry->prog = prog;
	entry->distance = distance;
	entry->owner = call_owner(prog, prog->calls->len - 1);
	g_ptr_array_add(c->entries, entry);
	entry->alike = entry->owner ? entries_like(c, entry) : NULL;
	if (entry->owner && entry->owner < prog->calls->len)
		g_ptr_array_add(entry->alike, entry);
	SR_TRY(write_program(c, c->corpus_dir, text));
	return c->opts->share ? write_program(c, c->opts->share, text) : NULL;
}

// Newer programs have had fewer turns, and catch up. So do kinds of object with few programs.
static double weight_of(const struct campaign *c, const struct corpus_entry *entry)
{
	return guide_weight(c->guide, entry->distance) / (4 + entry->picks) /
	       sqrt(USUAL_ALIKE + (entry->alike ? entry->alike->len : USUAL_ALIKE));
}

static int compare_marks(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

GPtrArray *corpus_draw(struct campaign *c, unsigned n)
{
	GPtrArray *drawn = g_ptr_array_new();
	g_autofree double *marks = g_new(double, n), *ends = g_new(double, c->entries->len);
	double total = 0;

	for (unsigned i = 0; i < c->entries->len; i++)
		ends[i] = total += weight_of(c, c->entries->pdata[i]);
	for (unsigned i = 0; i < n; i++)
		marks[i] = g_rand_double(c->rng) * total;
	qsort(marks, n, sizeof(*marks), compare_marks);
	for (unsigned i = 0; i < c->entries->len; i++)
		while (drawn->len < n && marks[drawn->len] <= ends[i])
			g_ptr_array_add(drawn, c->entries->pdata[i]);
	return drawn;
}

struct corpus_entry *corpus_pick(struct campaign *c)
{
	g_autoptr(GPtrArray) drawn = corpus_draw(c, 1);
	struct corpus_entry *chosen = drawn->pdata[0];

	chosen->picks++;
	return chosen;
}
