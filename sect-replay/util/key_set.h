// SPDX-License-Identifier: GPL-2.0-or-later
// Hash tables whose keys, and values, are 64-bit numbers held in the pointers themselves.
#pragma once

#include "util/base.h"

static inline GHashTable *key_set_new(void)
{
	return g_hash_table_new(NULL, NULL);
}

/** The key 0 stands for none, and is never in a set. Returns whether @key is new. */
static inline bool key_set_add(GHashTable *set, uint64_t key)
{
	return key && g_hash_table_add(set, GSIZE_TO_POINTER(key));
}

static inline bool key_set_has(GHashTable *set, uint64_t key)
{
	return g_hash_table_contains(set, GSIZE_TO_POINTER(key));
}

/** A floating GVariant of the type a{tt}. */
GVariant *key_table_save(GHashTable *table);
/** Add the entries of child number @index of @saved. */
void key_table_load(GHashTable *table, GVariant *saved, size_t index);
