// SPDX-License-Identifier: GPL-2.0-or-later
// The main loop of a campaign, which shares the runs between its phases.
#include "fuzz/campaign.h"
#include "util/interrupt.h"
#include "util/term.h"

// Phase two needs something to work on. After that it gets this many runs for each of phase one.
#define FIRST_SEQUENTIAL_RUNS 40
#define CONCURRENT_SHARE 1.5
// Until a target is reached, phase two can help only if it takes a race to get there.
#define SHARE_ON_THE_WAY 0.1

static struct sr_error *step(struct campaign *c)
{
	uint64_t sequential = c->stats.sequential_runs - c->at_start.sequential_runs;
	uint64_t concurrent = c->stats.concurrent_runs - c->at_start.concurrent_runs;
	// Seeds are what the user wants tried, so they get through sooner.
	double share = c->guide && !c->stats.target_runs ? SHARE_ON_THE_WAY
		       : c->seeds.length                 ? 1 / CONCURRENT_SHARE
							 : CONCURRENT_SHARE;
	bool too_early = !c->opts->corpora && c->stats.sequential_runs < FIRST_SEQUENTIAL_RUNS;

	if (!c->entries->len || too_early || concurrent > share * sequential)
		return sequential_step(c);
	return c->opts->isolation ? isolation_step(c) : concurrent_step(c);
}

struct sr_error *campaign_fuzz(struct campaign *c, struct kernel *kernel,
			       const struct session_opts *opts)
{
	g_autoptr(sr_error) err = NULL;

	SR_TRY(campaign_start(c, kernel, opts));
	while (!err && !campaign_is_over(c))
		err = step(c);
	term_progress_end();
	interrupt_clear();
	SR_TRY(campaign_save(c));
	return err && err->code != SR_ERR_INTERRUPTED ? g_steal_pointer(&err) : NULL;
}
