// SPDX-License-Identifier: GPL-2.0-or-later
// The state that the parts of a campaign share.
#pragma once

#include "analysis/internals.h"
#include "fuzz/fuzz.h"
#include "fuzz/guide.h"
#include "fuzz/history.h"
#include "fuzz/noise.h"
#include "fuzz/own_pairs.h"
#include "fuzz/reached.h"
#include "fuzz/tally.h"
#include "util/file.h"

/** A sequential program that reached new code. */
struct corpus_entry {
	struct syz_prog *prog;
	double distance; // to the target
	unsigned picks;
	unsigned owner; // of its last call: see call_owner()
	GPtrArray
		*alike; // the entries that end in a use of what a call of that name makes; or NULL
};

enum origin {
	ORIGIN_MADE, // by this campaign or one that it shares with
	ORIGIN_SCOUT, // it is not kept itself, but cut into a program for each call that shows news
	ORIGIN_USER,
	ORIGIN_FOLDER, // kept in an earlier campaign, and so kept whatever it shows now
};

struct seed {
	char *name;
	GBytes *text;
	enum origin origin;
	uint64_t sign; // unless 0, it is run only if no kept program shows this by then
};

enum campaign_tally {
	TALLY_EDGES,
	TALLY_KEPT_EDGES, // those of kept programs, and the values that they write
	TALLY_ORDERS,
	TALLY_LEARNT, // the slots of mutation, and what has been tried and expected
	TALLIES,
};

struct campaign {
	const struct fuzz_opts *opts;
	struct file_lock *lock;
	GRand *rng;
	struct syz_table *table;
	struct generator *generator;
	char *syz_mutate; // the path of that tool, or NULL
	struct session *session;
	struct direction *direction; // or NULL
	struct guide *guide; // NULL without a target, or without that part
	struct reached *reached;
	struct noise *noise;
	struct internals *internals;
	struct tally *tallies[TALLIES];
	struct predictor *predictor;
	struct pairs *pairs;
	struct own_pairs *own_pairs;
	struct crash_store *crash_store;
	struct stats stats;

	GPtrArray *entries; // struct corpus_entry
	GHashTable *by_maker; // the name of an entry's owner -> its @alike
	GQueue seeds; // struct seed, still to be run
	GHashTable *seed_files; // those that have been read
	char *corpus_dir;

	struct stats at_start;
	unsigned traces_at_start, refusals_in_a_row;
	uint64_t own_runs; // of own_pairs
	int64_t started_us, saved_us;
	bool coverage_grows; // fast, by what was predicted of the last duplicate
	bool histories_are_stale; // other runs have been made in the guests
	GPtrArray *histories; // for each slot, of its guests with one and with two CPUs
};

/** One run of one program. The first two members are borrowed. */
typedef struct fuzz_trial {
	const struct syz_prog *prog;
	struct program *program;
	GArray *rules; // or NULL
	bool two_cpus;
	GArray *history; // of its guest, while the run is judged; borrowed
	struct run *run; // NULL if it failed or was in trouble: it then teaches nothing
} fuzz_trial;
void trial_clear(void *trial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(fuzz_trial, trial_clear)

static inline bool campaign_has(const struct campaign *c, enum fuzz_part part)
{
	return !(c->opts->without & part);
}

/** Boot the guests, and load what an earlier campaign in the folder learnt on this kernel. */
struct sr_error *campaign_start(struct campaign *c, struct kernel *kernel,
				const struct session_opts *opts);
struct sr_error *campaign_save(struct campaign *c);
bool campaign_is_over(const struct campaign *c);
struct sr_error *campaign_lower(const struct campaign *c, const struct syz_prog *prog,
				struct program **ret);
/** Give the session the trial's program, and the scope for it. */
void campaign_use(struct campaign *c, const struct fuzz_trial *trial);
/** Run at most as many trials as there are guests, count them in *@counter, and store failures. */
struct sr_error *campaign_run(struct campaign *c, struct fuzz_trial *trials, unsigned n,
			      uint64_t *counter);
/** The earlier run in its guest that prepared the failure which @run of @trial showed, or NULL. */
struct sr_error *campaign_find_cause(struct campaign *c, const struct fuzz_trial *trial,
				     const struct run *run, const struct past_run **ret);
/** A pair_interest, with the campaign as its context: by how near @pc is to the target. */
double campaign_interest(void *campaign, uint32_t pc);
/** Show the status, and now and then save the folder. */
struct sr_error *campaign_tick(struct campaign *c);

/** corpus.c: queue the programs of the folder and of the options, or only those newly shared. */
struct sr_error *corpus_read_seeds(struct campaign *c);
struct sr_error *corpus_read_shared(struct campaign *c);
void corpus_queue(struct campaign *c, const struct syz_prog *prog, enum origin origin,
		  uint64_t sign);
/** The next seed that can be run, or NULL. */
struct syz_prog *corpus_next_seed(struct campaign *c, enum origin *origin);
/** Leave what makes @prog one plain sequence of calls that we can run and are allowed to. */
void corpus_make_sequential(struct campaign *c, struct syz_prog *prog);
/** Keep @prog, which is taken. */
struct sr_error *corpus_keep(struct campaign *c, struct syz_prog *prog, double distance);
/** So many kept programs, as struct corpus_entry; there must be one. */
GPtrArray *corpus_draw(struct campaign *c, unsigned n);
/** One, and it counts as that program's turn. */
struct corpus_entry *corpus_pick(struct campaign *c);
void corpus_seed_free(void *seed);
void corpus_entry_free(void *entry);

/** The phases: each makes a few runs. */
struct sr_error *sequential_step(struct campaign *c);
struct sr_error *concurrent_step(struct campaign *c);
struct sr_error *isolation_step(struct campaign *c);

#define MAX_MUTATIONS 3

/** A program of phase one. */
struct mutant {
	struct syz_prog *prog;
	struct program *program;
	enum origin origin;
	double parent_distance;
	uint64_t slots[MAX_MUTATIONS]; // 0 where there is none
};

/** sift.c: learn from the @run of @candidate, whose program is taken if it is kept. */
struct sr_error *sift_run(struct campaign *c, struct mutant *candidate, const struct run *run);
/** For struct favours, with the campaign as the context: how often the call has shown news. */
double sift_yield(void *campaign, const struct syz_signature *signature);

/** A concurrent program, and what came of it. */
struct exploration {
	const struct syz_prog *prog;
	struct program *program;
	const struct pair *hint; // or NULL
	struct features features;
	double price; // suspects that cost much more are left for later

	bool conflicted;
	unsigned first_orders; // that were new in the run with no gap
};
/** explore.c: run the schedules of @e that are worth it. */
struct sr_error *explore_program(struct campaign *c, struct exploration *e);

/** examine.c: turn the failure @title, which @run of @trial showed, into a finding if it is new. */
struct sr_error *examine_failure(struct campaign *c, const struct fuzz_trial *trial,
				 const struct run *run, const char *title);
/** Keep the program of @trial, if it is among the first to prove nothing for this @reason. */
struct sr_error *examine_trouble(struct campaign *c, const struct fuzz_trial *trial,
				 const char *reason);
/** examine_failure() for each data race of @run. */
struct sr_error *examine_data_races(struct campaign *c, const struct fuzz_trial *trial,
				    const struct run *run);
