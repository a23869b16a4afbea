// SPDX-License-Identifier: GPL-2.0-or-later
// The resources that a program's calls make and use.
#pragma once

#include "syz/bind.h"

struct call_result {
	unsigned number;
	const struct syz_type *type; // a resource
};

/** A GArray of struct call_result: those of known type that the first @end calls of @prog define.
 */
GArray *results_before(const struct syz_table *table, const struct syz_prog *prog, unsigned end);
/** Whether @call uses the result @number. */
bool call_uses(const struct syz_call *call, unsigned number);
/** Whether @call uses any result that @definer defines. */
bool call_depends_on(const struct syz_call *call, const struct syz_call *definer);
bool call_defines_any(const struct syz_call *call);
/** Make @call use the result @to wherever it uses @from. */
void call_redirect(struct syz_call *call, unsigned from, unsigned to);

/**
 * One more than the index of the call whose result stands for what the call @index allocates: the
 * call itself, or else the first whose result it uses. 0 if there is none.
 */
unsigned call_owner(const struct syz_prog *prog, unsigned index);
/** A bit for each earlier call that makes a result which the call @index needs, or uses one. */
uint64_t call_kin(const struct syz_prog *prog, unsigned index);
