// SPDX-License-Identifier: GPL-2.0-or-later
// The conditions of Kconfig, as trees.
#pragma once

#include "util/base.h"

enum condition_kind {
	CONDITION_WORD, // a symbol or a constant
	CONDITION_NOT,
	CONDITION_AND,
	CONDITION_OR,
	CONDITION_EQUAL, // of two words
	CONDITION_UNEQUAL,
};

/** Reference-counted. NULL stands for a condition that always holds. */
typedef struct condition {
	enum condition_kind kind;
	char *word;
	struct condition *left, *right;
} condition;

/**
 * Read a condition from *@text, and move that past it. What only Kconfig itself can tell, such as a
 * test of the compiler or an order of numbers, is taken to hold.
 */
struct condition *condition_parse(const char **text);
/** Takes its own references. */
struct condition *condition_and(struct condition *a, struct condition *b);
void condition_unref(struct condition *condition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(condition, condition_unref)

/** Whether @condition names @word. */
bool condition_names(const struct condition *condition, const char *word);
