// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/inconclusive.h"

#include "analysis/coverage.h"
#include "analysis/describe.h"
#include "analysis/missing.h"
#include "analysis/refusal.h"
#include "kbuild/kernel.h"

char *inconclusive_missing(const struct session *session, const struct run *run)
{
	g_autofree char *config = NULL;

	if (session->kernel)
		g_file_get_contents(session->kernel->config, &config, NULL, NULL);
	return missing_reason(run, config);
}

static char *aimed_out_of_reach(const struct coverage *coverage,
				struct target_matcher *target_matcher)
{
	array_each(struct unreachable, entry, coverage->unreachable) {
		const struct run *run = entry->run;
		const struct sect_event *a = &run->events[entry->first],
					*b = &run->events[entry->second];

		if (!target_matcher_score(target_matcher, run, a).inside &&
		    !target_matcher_score(target_matcher, run, b).inside)
			continue;
		if (!unreachable_matters(coverage, entry))
			continue;

		g_autofree char *text = unreachable_describe(coverage, entry);

		return g_strdup_printf(
			"the aimed-at conflict is out of reach: %s. Both sides run with preemption off and share no lock, so one CPU cannot interleave them; try KCSAN on several CPUs",
			text);
	}
	return NULL;
}

static char *not_searched(const struct search_opts *opts, const struct search_result *result,
			  struct target_matcher *target_matcher)
{
	g_autofree char *unreached = target_matcher_unreached(target_matcher);

	if (opts->policy == SECT_POLICY_NONE)
		return NULL;
	if (unreached)
		return g_strdup_printf(
			"%s never ran, or makes no access, so nothing was tried there; check the calls' errnos, the name, and the kernel's config",
			unreached);

	char *refused = refusal_reason(result->coverage);

	if (refused)
		return refused;
	if (!result->coverage->shared)
		return g_strdup(
			"the threads never shared memory while both could run, so there was no order to change; check that their calls use one object and succeed, or try --wide if the race is in a fork, an exit, a futex or a page fault");
	return aimed_out_of_reach(result->coverage, target_matcher);
}

char *inconclusive_reason(const struct obstacles *obstacles, const struct search_opts *opts,
			  const struct search_result *result, struct target_matcher *target_matcher)
{
	if (obstacles->missing)
		return g_strdup(obstacles->missing);
	if (result->other_titles->len)
		return g_strdup_printf("only other failures showed, such as: %s",
				       (char *)result->other_titles->pdata[0]);
	if (obstacles->troubled == result->runs && obstacles->trouble)
		return g_strdup(obstacles->trouble);
	if (obstacles->trouble)
		return g_strdup_printf("%s (in %u of %u runs)", obstacles->trouble,
				       obstacles->troubled, result->runs);
	if (obstacles->unsearched)
		return g_strdup(obstacles->unsearched);
	if (result->interrupted)
		return g_strdup("the search was interrupted");
	if (obstacles->out_of_time)
		return g_strdup_printf(
			"the default time ran out with only %u of %u conflicts tried; give --time or --runs, or aim with --report or --pause-at",
			result->coverage->conflicts_tried, result->coverage->conflicts_seen);
	return not_searched(opts, result, target_matcher);
}
