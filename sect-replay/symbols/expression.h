// SPDX-License-Identifier: GPL-2.0-or-later
// The C expression at a column of a source line, for the few shapes that leave no doubt.
//
// clang gives a load the column of the member's name, a store that of the assignment operator,
// and all that a macro expands to, its arguments included, the column of the macro's name.
#pragma once

#include "util/base.h"

enum expression_use {
	USE_LOAD,
	USE_STORE,
	USE_LOCK, // the lock is the call's first argument
};

/**
 * The names in what is accessed at @column (from 1) of @line, if that is a variable followed by
 * members: {"po", "rx_ring", "pg_vec"} for po->rx_ring.pg_vec. Else NULL.
 */
char **expression_at(const char *line, unsigned column, enum expression_use use);

/** The member's name, if @column is at one that follows "." or "->". Else NULL. */
char *expression_member_at(const char *line, unsigned column);
