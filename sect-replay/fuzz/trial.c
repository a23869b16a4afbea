// SPDX-License-Identifier: GPL-2.0-or-later
// Running programs: a batch with one in each guest, or what a guest has run before.
#include "fuzz/campaign.h"
#include "util/term.h"

// What programs leave behind in a guest changes later runs, and makes their failures hard to
// repeat.
#define RUNS_PER_GUEST 200

void trial_clear(void *data)
{
	struct fuzz_trial *trial = data;

	g_clear_pointer(&trial->rules, g_array_unref);
	g_clear_pointer(&trial->run, run_unref);
}

static struct sr_error *submit(struct campaign *c, unsigned slot, struct fuzz_trial *trial)
{
	trial->history = c->histories->pdata[2 * slot + trial->two_cpus];
	campaign_use(c, trial);

	struct run_job job =
		session_job(c->session, trial->rules, trial->history->len % RUNS_PER_GUEST == 0);

	return c->session->runner->submit(c->session->runner, slot, &job);
}

static struct sr_error *judge(struct campaign *c, struct fuzz_trial *trial)
{
	g_autoptr(run) made = g_steal_pointer(&trial->run);
	g_autofree char *trouble = run_trouble(made);

	if (made->fresh)
		g_array_set_size(trial->history, 0);
	reached_add(c->reached, made, stats_runs(&c->stats));
	if (direction_was_hit(c->direction, made) && !c->stats.target_runs++) {
		term_note("reached the target in run %" PRIu64, stats_runs(&c->stats));
		SR_TRY(campaign_save(c));
	}
	c->stats.troubled_runs += !!trouble;
	c->stats.failures += !!made->title;
	if (made->title)
		return examine_failure(c, trial, made, made->title);
	history_add(trial->history, trial->prog, trial->rules);
	if (trouble)
		return examine_trouble(c, trial, trouble);
	if (c->opts->data_races)
		SR_TRY(examine_data_races(c, trial, made));
	noise_mask(c->noise, made);
	trial->run = g_steal_pointer(&made);
	return NULL;
}

struct sr_error *campaign_run(struct campaign *c, struct fuzz_trial *trials, unsigned n,
			      uint64_t *counter)
{
	struct runner *runner = c->session->runner;

	for (unsigned i = 0; i < n; i++)
		SR_TRY(submit(c, i, &trials[i]));
	for (unsigned i = 0; i < n; i++)
		SR_TRY(runner->collect(runner, i, &trials[i].run));
	*counter += n;
	for (unsigned i = 0; i < n; i++)
		SR_TRY(judge(c, &trials[i]));
	for (unsigned i = 0; c->histories_are_stale && i < c->histories->len; i++)
		g_array_set_size(c->histories->pdata[i], 0);
	c->histories_are_stale = false;
	return campaign_tick(c);
}

struct victim {
	struct campaign *c;
	const struct fuzz_trial *trial;
	const struct run *run;
};

static struct sr_error *run_trial(struct campaign *c, const struct fuzz_trial *trial, bool fresh,
				  struct run **ret)
{
	campaign_use(c, trial);
	return (fresh ? session_confirm : session_try)(c->session, trial->rules, ret);
}

static struct sr_error *fails_after(void *context, const struct past_run *runs, unsigned n,
				    bool *ret)
{
	const struct victim *v = context;
	g_autoptr(run) last = NULL;

	*ret = false;
	for (unsigned i = 0; i < n && !*ret; i++) {
		g_autoptr(program) lowered = NULL;
		g_autoptr(run) made = NULL;

		SR_TRY(campaign_lower(v->c, runs[i].prog, &lowered));
		SR_TRY(run_trial(v->c,
				 &(struct fuzz_trial){ runs[i].prog, lowered, runs[i].rules,
						       v->trial->two_cpus },
				 !i, &made));
		*ret = run_same_title(made, v->run);
	}
	SR_TRY(run_trial(v->c, v->trial, false, &last));
	*ret |= run_same_title(last, v->run);
	return NULL;
}

struct sr_error *campaign_find_cause(struct campaign *c, const struct fuzz_trial *trial,
				     const struct run *run, const struct past_run **ret)
{
	return history_find_cause(trial->history, fails_after, &(struct victim){ c, trial, run },
				  ret);
}
