// SPDX-License-Identifier: GPL-2.0-or-later
// Many canonical runs of one replay, side by side.
#include "replay/replay.h"
#include "util/interrupt.h"
#include "util/term.h"

static void note_difference(struct replay *replay, const struct run *run, unsigned number)
{
	replay->fidelity = FIDELITY_DIVERGED;
	if (replay->verdict == VERDICT_CLEAN) {
		replay->verdict = VERDICT_INCONCLUSIVE;
		replay->reason = g_strdup("the runs were not all the same");
	}
	if (replay->seen)
		return;
	replay->diverged_at = replay->switches->len;
	replay->expected =
		g_strdup_printf("every run to have the hash %016" PRIx64, replay->run->hash);
	replay->seen = g_strdup_printf("run %u had %016" PRIx64 ", and ended in %s", number,
				       run->hash, run->title ?: "no failure");
}

static void count_run(struct replay *replay, const struct run *run, struct replay_tally *tally)
{
	g_autofree char *title = failure_test_title(replay->test, run);

	tally->runs++;
	tally->failures += title != NULL;
	if (run->hash == replay->run->hash)
		tally->repeated++;
	else
		note_difference(replay, run, tally->runs);
}

struct sr_error *replay_repeat(struct session *session, struct replay *replay, unsigned runs,
			       struct replay_tally *ret)
{
	struct runner *runner = session->runner;
	const struct run_job job = session_job(session, replay->rules, true);

	*ret = (struct replay_tally){ 0 };
	count_run(replay, replay->run, ret);
	// Run number n, counted from 1, goes to slot (n - 1) % slots.
	for (unsigned started = 1, ended = 1;
	     ended < started || (started < runs && !interrupt_pending());) {
		if (started < runs && started - ended < runner->slots && !interrupt_pending()) {
			SR_TRY(runner->submit(runner, (started++ - 1) % runner->slots, &job));
			continue;
		}

		g_autoptr(run) next = NULL;
		struct sr_error *err =
			runner->collect(runner, (ended++ - 1) % runner->slots, &next);

		if (err && err->code == SR_ERR_INTERRUPTED) {
			sr_error_free(err);
			return NULL;
		}
		SR_TRY(err);
		count_run(replay, next, ret);
		term_progress("run %u of %u: %u failed", ended, runs, ret->failures);
	}
	return NULL;
}
