// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/fail_on.h"

#include "run/test_skip.h"

static bool sleeps_for_ever(const struct run *run)
{
	g_autofree bool *seen = g_new0(bool, run->n_threads);

	for (size_t i = run->n_switches; i--;) {
		const struct sect_switch *sw = &run->switches[i];
		bool is_over = sw->reason == SECT_SWITCH_EXIT ||
			       (sw->reason == SECT_SWITCH_BLOCK && !sw->at.value);

		if (!seen[sw->at.thread] && !is_over &&
		    run->threads[sw->at.thread].kind == SECT_THREAD_TASK)
			return false;
		seen[sw->at.thread] = true;
	}
	return true;
}

unsigned run_failure_flag(const struct run *run)
{
	if (run->end == SECT_END_TIME_BUDGET && run->wait_status < 0)
		return sleeps_for_ever(run) ? RUN_FAIL_ON_HANG : 0;
	if (run->end != SECT_END_EXITED || run->wait_status <= 0)
		return 0;

	g_autofree char *skipped = test_skip_reason(run);

	return skipped ? 0 : RUN_FAIL_ON_EXIT;
}

void run_judge(struct run *run, unsigned flags)
{
	unsigned flag = run->title ? 0 : run_failure_flag(run) & flags;

	if (flag)
		run->title = flag == RUN_FAIL_ON_HANG ? g_strdup(RUN_HANG_TITLE) : run_trouble(run);
}
