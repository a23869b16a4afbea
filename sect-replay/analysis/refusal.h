// SPDX-License-Identifier: GPL-2.0-or-later
// Calls that the kernel turned down in every run, with an errno that a missing feature gives too.
//
// One run cannot tell: the loser of a race gets these errnos as well. Nor can all runs tell a
// missing feature from a bad argument, or from a race on an error path. So this names no feature.
#pragma once

#include "analysis/coverage.h"

/** EINVAL, ENOTTY or EOPNOTSUPP, if @call ended with that one in every run; else 0. */
int refusal_errno(const struct call_outcome *call);

/**
 * Why a search with this @coverage proves nothing, or NULL: each pair of calls that overlapped had
 * a refused one. EINVAL on one side alone is too common to count.
 */
char *refusal_reason(const struct coverage *coverage);
