// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/guide.h"

#include <math.h>

#include "syz/prog.h"

#define STEP_FACTOR 8 // what is one step nearer is favoured so many times more
#define MAX_STEPS_BEHIND 3
#define UNTRIED_FACTOR 4
#define MATCH_FACTOR 512 // for a constant that no other call has
#define PATIENCE 16 // a call has half its favour after so many tries that came no nearer

struct lead {
	double distance;
	double match; // the most, over its constants that are tested for, of 1 / the calls with it
	unsigned tries; // since it last came nearer
	bool was_made;
};

struct guide {
	struct generator *generator;
	GHashTable *leads; // by signature
	double nearest;
};

static bool has_constant(const struct syz_type *type, uint64_t value)
{
	if (type->kind == TYPE_INT)
		return type->role == INT_CONST ? (uint32_t)type->value == (uint32_t)value
					       : generate_is_choice(type, value);
	if (type->kind == TYPE_POINTER)
		return type->direction != DIRECTION_OUT && has_constant(type->element, value);
	if (type->kind == TYPE_STRUCT || type->kind == TYPE_UNION)
		array_each(struct syz_field, field, type->fields)
			if (has_constant(field->type, value))
				return true;
	return false;
}

static void match_value(struct guide *guide, uint64_t value)
{
	g_autoptr(GPtrArray) holders = g_ptr_array_new();

	ptr_array_each(struct syz_signature, signature,
		       syz_table_signatures(guide->generator->table))
		if (has_constant(signature->args, value))
			g_ptr_array_add(holders, g_hash_table_lookup(guide->leads, signature));
	ptr_array_each(struct lead, lead, holders)
		lead->match = MAX(lead->match, 1.0 / holders->len);
}

double guide_weight(const struct guide *guide, double distance)
{
	if (!guide || distance <= guide->nearest)
		return 1;
	return pow(STEP_FACTOR, -MIN(distance - guide->nearest, MAX_STEPS_BEHIND));
}

static double favour(void *context, const struct syz_signature *signature)
{
	const struct guide *guide = context;
	const struct lead *lead = g_hash_table_lookup(guide->leads, signature);

	return guide_weight(guide, lead->distance) * (1 + MATCH_FACTOR * lead->match) *
	       (lead->was_made ? 1 : UNTRIED_FACTOR) / (1 + (double)lead->tries / PATIENCE);
}

struct guide *guide_create(struct direction *direction, struct generator *g)
{
	struct guide *guide = g_new(struct guide, 1);

	*guide = (struct guide){ g, g_hash_table_new_full(NULL, NULL, NULL, g_free), INFINITY };
	ptr_array_each(struct syz_signature, signature, syz_table_signatures(g->table)) {
		struct lead *lead = g_new0(struct lead, 1);
		g_autofree char *base = syz_call_base(signature->name);

		lead->distance = direction_distance_of_call(direction, base);
		if (g_ptr_array_find(g->enabled, signature, NULL))
			guide->nearest = MIN(guide->nearest, lead->distance);
		g_hash_table_insert(guide->leads, signature, lead);
	}
	array_each(uint64_t, value, direction_values(direction))
		match_value(guide, *value);
	g->favours = (struct favours){ favour, guide, direction_values(direction) };
	return guide;
}

void guide_destroy(struct guide *guide)
{
	if (!guide)
		return;
	guide->generator->favours = (struct favours){ 0 };
	g_hash_table_unref(guide->leads);
	g_free(guide);
}

void guide_learn(struct guide *guide, const char *name, double distance)
{
	struct lead *lead =
		g_hash_table_lookup(guide->leads, syz_table_find(guide->generator->table, name));

	guide->nearest = MIN(guide->nearest, distance);
	if (!lead)
		return;
	lead->was_made = true;
	lead->tries = distance < lead->distance || !distance ? 0 : lead->tries + 1;
	lead->distance = MIN(lead->distance, distance);
}
