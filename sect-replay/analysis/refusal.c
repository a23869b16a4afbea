// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/refusal.h"

#include <errno.h>

#include "analysis/missing.h"

int refusal_errno(const struct call_outcome *call)
{
	int error = call->errnos->len == 1 ? g_array_index(call->errnos, int, 0) : 0;

	return error == EINVAL || error == ENOTTY || error == EOPNOTSUPP ? error : 0;
}

char *refusal_reason(const struct coverage *coverage)
{
	g_autoptr(GHashTable) working = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) refused = g_hash_table_new(g_str_hash, g_str_equal);
	const struct call_outcome *shown = NULL;

	ptr_array_each(const struct call_outcome, call, coverage->calls)
		if (!refusal_errno(call))
			g_hash_table_add(working, call->thread);
	ptr_array_each(const struct call_outcome, call, coverage->calls) {
		if (g_hash_table_contains(working, call->thread))
			continue;
		g_hash_table_add(refused, call->thread);
		if (!shown || refusal_errno(shown) == EINVAL)
			shown = call;
	}
	if (!shown || g_hash_table_size(working) > 1 ||
	    (g_hash_table_size(refused) == 1 && refusal_errno(shown) == EINVAL))
		return NULL;
	return g_strdup_printf(
		"the kernel refused each call of %s in every run (%s failed with %s), which leaves "
		"no two threads to race; it may lack a feature, or the arguments may be wrong",
		shown->thread, shown->name, errno_name(refusal_errno(shown)));
}
