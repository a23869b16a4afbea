// SPDX-License-Identifier: GPL-2.0-or-later
// The rows of kernel/insertions, whose header states their meaning. Pure functions over text.
#pragma once

#include "util/base.h"

enum insertion_kind {
	INSERT_APPEND,
	INSERT_BEFORE,
	INSERT_BODY,
};

enum insertion_trees {
	TREES_ALL,
	TREES_WITH_SCHED_EXT,
	TREES_WITHOUT_SCHED_EXT,
};

struct insertion {
	enum insertion_kind kind;
	enum insertion_trees trees;
	bool is_alternative; // to the row before it
	char **files; // the first that holds the anchor is edited
	char *anchor; // LINE or NAMES; NULL for INSERT_APPEND
	char *text;
};

/** @ret gets a struct insertion for each row, and owns them. */
struct sr_error *insertion_parse(const char *table, GPtrArray **ret);
/** False, with @file as it was, if the anchor is not there. */
bool insertion_apply(const struct insertion *row, GString *file);
/** Include the hook's header without adding a line. False if there is no room for it. */
bool insertion_add_include(GString *file);
