// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "fuzz/rng.h"
#include "fuzz/mutate.h"
#include "fuzz/results.h"

#define INSERT_CANDIDATES 3

double mutate_slot_weight(const struct tally *learnt, uint64_t slot)
{
	if (!learnt)
		return 1;
	return (tally_get(learnt, KEY('w', slot)) + 1) / (tally_get(learnt, KEY('m', slot)) + 2);
}

void mutate_reward(struct tally *learnt, uint64_t slot, double reward)
{
	tally_add(learnt, KEY('m', slot), 1);
	tally_add(learnt, KEY('w', slot), reward);
}

struct chooser {
	GRand *rng;
	const struct tally *learnt;
	double favour, total;
	const struct syz_type *type;
	struct syz_value *value;
	uint64_t slot;
	unsigned call;
};

static bool can_change(const struct syz_node *node)
{
	const struct syz_type *type = node->type;

	if (!node->value || node->value->defines)
		return false;
	if (type->kind == TYPE_BYTES)
		return node->output ? type->varies
				    : (type->varies || type->size) &&
					      !(type->strings && type->strings->len == 1);
	if (node->output)
		return false;
	if (type->kind == TYPE_INT)
		return type->role == INT_FREE || type->role == INT_PROC || type->resource;
	if (type->kind == TYPE_POINTER)
		return type->optional || !node->value->items->len;
	return type->kind != TYPE_STRUCT && (type->kind != TYPE_ARRAY || type->varies);
}

static void offer_slots(struct chooser *c, const struct syz_node *node, unsigned call,
			uint64_t slot)
{
	if (can_change(node) &&
	    pick_weighted(c->rng, c->favour * mutate_slot_weight(c->learnt, slot), &c->total)) {
		c->type = node->type;
		c->value = node->value;
		c->slot = slot;
		c->call = call;
	}
	// The elements of an array share a slot.
	ptr_array_each(struct syz_node, child, node->children)
		offer_slots(c, child, call,
			    KEY(slot, node->type->kind == TYPE_ARRAY ? 0 : child->index));
}

static void flip_byte(GRand *rng, struct syz_value *value)
{
	size_t len;
	uint8_t *data = g_bytes_unref_to_data(value->data, &len);

	data[below(rng, len)] ^= percent(rng, 50) ? 1u << below(rng, 8) : below(rng, 255) + 1;
	value->data = g_bytes_new_take(data, len);
}

// Sizes may have changed, so the data is placed and measured anew. The lengths of a flattened
// pointee cannot be: they may count elements that the text no longer has.
static void loosen(struct syz_node *node, bool *flattened)
{
	struct syz_value *value = node->value;
	enum syz_int_role role = node->type->role;

	*flattened |= value && value->any;
	if (value && value->kind == SYZ_POINTER && node->type->kind == TYPE_POINTER)
		value->placed = false;
	if (value && !*flattened && role >= INT_LEN && role <= INT_OFFSET)
		value->kind = SYZ_AUTO;
	ptr_array_each(struct syz_node, child, node->children)
		loosen(child, flattened);
}

static void replace(struct generator *g, struct syz_prog *prog, struct chooser *c)
{
	const struct syz_call *call = syz_prog_call(prog, c->call);
	g_autoptr(syz_value) new = generate_value(g, prog, &c->call, c->type);
	g_autoptr(syz_node) root = NULL;
	struct syz_value old = *c->value;
	bool flattened = false;

	*c->value = *new;
	*new = old;

	g_autoptr(sr_error) refusal = syz_bind(g->table, call, &root);

	if (!refusal && c->type->kind != TYPE_INT)
		loosen(root, &flattened);
}

// Change one value among the calls from *@at up to @end.
static uint64_t mutate_among(struct generator *g, const struct tally *learnt, struct syz_prog *prog,
			     unsigned *at, unsigned end)
{
	struct chooser c = { .rng = g->rng, .learnt = learnt };

	for (unsigned i = *at; i < end; i++) {
		const struct syz_call *call = syz_prog_call(prog, i);
		g_autoptr(syz_node) root = NULL;
		g_autoptr(sr_error) refusal = syz_bind(g->table, call, &root);

		// The root, since what stops a call is often in those that set up for it.
		c.favour = sqrt(generator_favour(g, syz_table_find(g->table, call->name)));
		if (!refusal)
			offer_slots(&c, root, i, key_of_text(call->name));
	}
	if (!c.value)
		return 0;
	if (c.value->kind == SYZ_BYTES && c.type->text == BYTES_BLOB &&
	    g_bytes_get_size(c.value->data) && percent(g->rng, 60))
		flip_byte(g->rng, c.value);
	else
		replace(g, prog, &c);
	*at = c.call;
	return c.slot;
}

uint64_t mutate_call(struct generator *g, const struct tally *learnt, struct syz_prog *prog,
		     unsigned *at)
{
	return mutate_among(g, learnt, prog, at, *at + 1);
}

static uint64_t insert_call(struct generator *g, const struct tally *learnt, struct syz_prog *prog)
{
	// Late places are likelier, since more has been set up there.
	unsigned one = below(g->rng, prog->calls->len + 1);
	unsigned other = below(g->rng, prog->calls->len + 1), at = MAX(one, other);
	const struct syz_signature *chosen = NULL;
	double total = 0;

	for (unsigned i = 0; i < INSERT_CANDIDATES; i++) {
		const struct syz_signature *signature = generate_choice(g, prog, at);

		if (pick_weighted(g->rng, mutate_slot_weight(learnt, key_of_text(signature->name)),
				  &total))
			chosen = signature;
	}
	generate_call(g, prog, &at, chosen);
	return key_of_text(chosen->name);
}

uint64_t mutate_program(struct generator *g, const struct tally *learnt, struct syz_prog *prog)
{
	unsigned at = 0;

	if (prog->calls->len >= FUZZ_MAX_CALLS || (prog->calls->len > 1 && percent(g->rng, 5)))
		syz_prog_remove_call(prog, below(g->rng, prog->calls->len));

	uint64_t slot =
		percent(g->rng, 50) ? mutate_among(g, learnt, prog, &at, prog->calls->len) : 0;

	return slot ?: insert_call(g, learnt, prog);
}
