// SPDX-License-Identifier: GPL-2.0-or-later
// Each trial is a search of its own, since a smaller program has other schedules. It starts from
// the schedule that is known to work, so a trial that succeeds mostly does so at once.
#include "triage/shrink.h"

#include "run/syz_program.h"
#include "util/interrupt.h"

/** A trial gets twice the runs that the last success took, within these bounds. */
#define MIN_TRIAL_RUNS 24
#define MAX_TRIAL_RUNS 120

struct shrinker {
	const struct reproduction *reproduction;
	struct hit *hit;
	int64_t deadline;
};

/** Make @smaller the hit's program if it still fails. Takes @smaller. */
static struct sr_error *try_smaller(struct shrinker *shrinker, struct syz_prog *smaller, bool *kept)
{
	const struct reproduction *reproduction = shrinker->reproduction;
	struct hit *hit = shrinker->hit;
	g_autoptr(syz_prog) prog = smaller;
	g_autoptr(program) lowered = NULL;
	g_autoptr(search_result) found = NULL;
	int64_t left = (shrinker->deadline - g_get_monotonic_time()) / G_USEC_PER_SEC;

	*kept = false;
	if (left <= 0 || !prog->calls->len)
		return NULL;

	struct search_opts opts = reproduce_search_opts(reproduction, hit->found->run->report);
	g_autoptr(GArray) targets = (GArray *)opts.targets;

	opts.title = hit->found->run->title;
	opts.around = hit->found->rules;
	opts.conflicts_only = true;
	opts.max_runs = CLAMP(2 * hit->found->runs, MIN_TRIAL_RUNS, MAX_TRIAL_RUNS);
	opts.max_seconds = left;
	SR_TRY(program_from_syz(reproduction->table, prog, hit->program->name, &lowered));
	session_set_program(reproduction->session, lowered);
	SR_TRY(search_schedules(reproduction->session, &opts, &found));
	SR_TRY(interrupt_check());
	if (found->verdict != VERDICT_FAILURE || !found->run->fresh)
		return NULL;
	syz_prog_free(hit->prog);
	program_unref(hit->program);
	search_result_free(hit->found);
	hit->prog = g_steal_pointer(&prog);
	hit->program = g_steal_pointer(&lowered);
	hit->found = g_steal_pointer(&found);
	hit->scope = reproduction->session->scope;
	hit->stateful = reproduction->session->stateful;
	*kept = true;
	return NULL;
}

/** Try to drop each run of @width calls, from the last, so that users go before what they use. */
static struct sr_error *drop_calls(struct shrinker *shrinker, unsigned width)
{
	for (unsigned end = shrinker->hit->prog->calls->len; end >= width; end -= width) {
		struct syz_prog *prog = syz_prog_copy(shrinker->hit->prog);
		bool kept;

		for (unsigned i = 1; i <= width; i++)
			syz_prog_remove_call(prog, end - i);
		SR_TRY(try_smaller(shrinker, prog, &kept));
	}
	return NULL;
}

/** A call that need not be async is set-up, and reads better as such. */
static struct sr_error *drop_async(struct shrinker *shrinker)
{
	unsigned n_async = 0;

	ptr_array_each(const struct syz_call, call, shrinker->hit->prog->calls)
		n_async += call->async;
	for (unsigned i = 0; n_async > 1 && i < shrinker->hit->prog->calls->len; i++) {
		if (!syz_prog_call(shrinker->hit->prog, i)->async)
			continue;

		struct syz_prog *prog = syz_prog_copy(shrinker->hit->prog);
		bool kept;

		syz_prog_call(prog, i)->async = false;
		SR_TRY(try_smaller(shrinker, prog, &kept));
		n_async -= kept;
	}
	return NULL;
}

struct sr_error *shrink_program(const struct reproduction *reproduction, struct hit *hit)
{
	struct shrinker shrinker = {
		reproduction, hit,
		g_get_monotonic_time() + (int64_t)reproduction->budget_seconds * G_USEC_PER_SEC
	};

	// The calls that a race needs are spread over its program, so wide cuts seldom hold.
	for (unsigned width = hit->prog->calls->len / 6; width > 1; width /= 2)
		SR_TRY(drop_calls(&shrinker, width));
	SR_TRY(drop_calls(&shrinker, 1));
	return drop_async(&shrinker);
}
