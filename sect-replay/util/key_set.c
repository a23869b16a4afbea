// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/key_set.h"

static void save_entry(void *key, void *value, void *builder)
{
	g_variant_builder_add(builder, "{tt}", (guint64)key, (guint64)value);
}

GVariant *key_table_save(GHashTable *table)
{
	GVariantBuilder builder;

	g_variant_builder_init(&builder, G_VARIANT_TYPE("a{tt}"));
	g_hash_table_foreach(table, save_entry, &builder);
	return g_variant_builder_end(&builder);
}

void key_table_load(GHashTable *table, GVariant *saved, size_t index)
{
	g_autoptr(GVariant) entries = g_variant_get_child_value(saved, index);
	GVariantIter iter;
	guint64 key, value;

	g_variant_iter_init(&iter, entries);
	while (g_variant_iter_next(&iter, "{tt}", &key, &value))
		g_hash_table_insert(table, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(value));
}
