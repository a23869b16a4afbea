// SPDX-License-Identifier: GPL-2.0-or-later
#include "search/prepare.h"

#include <sys/syscall.h>

#include "abi/point.h"
#include "analysis/missing.h"
#include "search/doubt.h"

bool run_is_hopeless(const struct run *run)
{
	return !run->title &&
	       (run->end == SECT_END_UNRESPONSIVE || run->end == SECT_END_GUEST_GONE ||
		run->end == SECT_END_ESCAPED || run->end == SECT_END_EJECTED ||
		run->end == SECT_END_NOT_STARTED || run->end == SECT_END_GARBLED);
}

// A loop's own set-up meets what its last iteration left, with us as without us.
static bool is_repeated_set_up(const struct session *session, const struct sect_call *call)
{
	return session->scope.loops[0] && call->flags & SECT_CALL_QUIET;
}

// Zero if the program ended well and none of its calls failed; else a hash of what did.
static uint64_t mishaps(const struct session *session, const struct run *run)
{
	uint64_t hash = MAX(run->wait_status, 0);

	for (const struct sect_call *call = run->calls; call < run->calls + run->n_calls; call++)
		if (call_errno(call) && call->nr != SYS_futex && call->nr != SYS_rseq &&
		    call->nr != SYS_wait4 && call->nr != SYS_sched_setscheduler &&
		    !is_repeated_set_up(session, call))
			hash += sect_mix(call->nr, call_errno(call));
	return hash;
}

// What one run leaves behind (a bound port, an IPC key, a device) can make the next one's calls
// fail, and a search in such a guest would find nothing.
static struct sr_error *check_state(struct session *session, struct run **baseline)
{
	g_autoptr(run) used = run_ref(*baseline);
	g_autoptr(run) clean = NULL;

	if (used->clean || session->scope.loops[0]) {
		g_clear_pointer(&used, run_unref);
		SR_TRY(session_try(session, NULL, &used));
	}
	if (!mishaps(session, used))
		return NULL;
	if ((*baseline)->clean)
		clean = run_ref(*baseline);
	else
		SR_TRY(session_confirm(session, NULL, &clean));
	session->stateful = mishaps(session, clean) != mishaps(session, used);
	run_unref(*baseline);
	*baseline = g_steal_pointer(&clean);
	return NULL;
}

// A loop's set-up precedes its runs, so only the survey shows what that could not find.
static struct sr_error *find_baseline(struct session *session, const struct search_opts *opts,
				      struct scopes *scopes, struct run **baseline,
				      char **missing_in_set_up)
{
	*scopes = (struct scopes){ session->scope };
	if (opts->keep_scope)
		return session_try(session, NULL, baseline);

	session->scope = scope_for_survey(opts->scope_flags);
	SR_TRY(session_try(session, NULL, baseline));
	*scopes = scopes_from_survey(*baseline, session->program, opts->scope_flags);
	if (run_is_hopeless(*baseline))
		return NULL;
	if (scopes->one.loops[0])
		*missing_in_set_up = doubt_missing(session, *baseline);
	do {
		session->scope = scopes->one;
		g_clear_pointer(baseline, run_unref);
		SR_TRY(session_try(session, NULL, baseline));
	} while (scope_shorten(&scopes->one, *baseline));
	if (scopes->two.loops[0])
		scopes->two.max_calls = 2 * scopes->one.max_calls;
	if ((*baseline)->title || run_is_hopeless(*baseline))
		return NULL;
	return check_state(session, baseline);
}

struct sr_error *prepare_search(struct session *session, const struct search_opts *opts,
				struct scopes *scopes, struct run **baseline, char **missing)
{
	g_autofree char *missing_in_set_up = NULL;

	SR_TRY(find_baseline(session, opts, scopes, baseline, &missing_in_set_up));
	*missing = doubt_missing(session, *baseline) ?: g_steal_pointer(&missing_in_set_up);
	return NULL;
}
