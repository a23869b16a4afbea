// SPDX-License-Identifier: GPL-2.0-or-later
// The descriptions of calls: what a program's text leaves out. docs/descriptions.md has the
// language.
#pragma once

#include "util/base.h"

typedef struct syz_table syz_table;

/**
 * Load the built-in descriptions, then $XDG_CONFIG_HOME/sect-replay/descriptions if it exists,
 * then the files and folders in @paths (NULL-terminated, or NULL). A later definition of a name
 * replaces an earlier one.
 */
struct sr_error *syz_table_load(char *const *paths, struct syz_table **ret);
void syz_table_free(struct syz_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(syz_table, syz_table_free)
