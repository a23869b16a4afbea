// SPDX-License-Identifier: GPL-2.0-or-later
#include "syz/emit.h"

#define AUTO_ALIGN 64
// Without a limit, placing each &AUTO among many explicit addresses would take quadratic time.
#define MAX_TAKEN 4096

void emitter_init(struct emitter *e)
{
	*e = (struct emitter){ .ops = g_array_new(false, false, sizeof(struct code_op)),
			       .bytes = g_byte_array_new(),
			       .slots = g_hash_table_new(NULL, NULL),
			       .taken = g_array_new(false, false, sizeof(struct syz_range)),
			       // Pointers that are left out point at the start.
			       .next_free = AUTO_ALIGN };
}

void emitter_clear(struct emitter *e)
{
	g_array_unref(e->ops);
	g_byte_array_unref(e->bytes);
	g_hash_table_unref(e->slots);
	g_array_unref(e->taken);
}

// @taken is sorted by first byte. Once it is full, a range is merged into its neighbour.
static void take_range(GArray *taken, struct syz_range range)
{
	unsigned at = taken->len;

	while (at && g_array_index(taken, struct syz_range, at - 1).first > range.first)
		at--;
	if (taken->len < MAX_TAKEN) {
		g_array_insert_val(taken, at, range);
		return;
	}

	struct syz_range *near = &g_array_index(taken, struct syz_range, at - !!at);

	*near = (struct syz_range){ MIN(near->first, range.first), MAX(near->last, range.last) };
}

void emitter_reserve(struct emitter *e, const struct syz_node *node)
{
	ptr_array_each(struct syz_node, child, node->children) {
		if (node->type->kind == TYPE_POINTER && (!node->value || node->value->placed)) {
			uint64_t first = node->value ? node->value->number : 0;

			take_range(e->taken,
				   (struct syz_range){ first, first + MAX(child->size, 1) - 1 });
		}
		emitter_reserve(e, child);
	}
}

static uint64_t allocate(struct emitter *e, uint64_t size)
{
	uint64_t first = e->next_free;

	array_each(struct syz_range, range, e->taken)
		if (range->last >= first && range->first < first + size)
			first = syz_round_up(range->last + 1, AUTO_ALIGN);
	e->next_free = syz_round_up(first + size, AUTO_ALIGN);
	return first;
}

struct sr_error *emitter_slot(struct emitter *e, unsigned result, unsigned *ret)
{
	*ret = GPOINTER_TO_UINT(g_hash_table_lookup(e->slots, GUINT_TO_POINTER(result)));
	if (*ret || !result)
		return NULL;
	*ret = g_hash_table_size(e->slots) + 1;
	if (*ret == CODE_MAX_RESULTS)
		return sr_error_new(SR_ERR_INPUT, "more than %d results", CODE_MAX_RESULTS - 1);
	g_hash_table_insert(e->slots, GUINT_TO_POINTER(result), GUINT_TO_POINTER(*ret));
	return NULL;
}

static struct sr_error *int_operand(struct emitter *e, const struct syz_node *node,
				    struct code_op *op)
{
	const struct syz_value *value = node->value;
	const struct syz_type *type = node->type;
	unsigned slot = 0;

	op->value = type->role == INT_PROC ? 0 : type->value;
	if (!value)
		return NULL;
	if (value->kind == SYZ_AUTO) {
		uint64_t number;

		SR_TRY(syz_node_auto(node, &number));
		op->value = number;
	} else if (value->kind == SYZ_USE) {
		if (type->bits)
			return sr_error_new(SR_ERR_INPUT, "a bitfield cannot hold a result");
		SR_TRY(emitter_slot(e, value->uses, &slot));
		op->slot = slot;
		op->divisor = value->divisor;
		op->addend = value->number;
	} else if (type->role != INT_PROC) {
		op->value = value->number;
	} else if (value->number != UINT64_MAX) { // which is how syzkaller prints the default, 0
		op->value = type->value + type->per_process * e->process + value->number;
	}
	return NULL;
}

static struct sr_error *emit_memory(struct emitter *e, const struct syz_node *node, uint64_t at);

static struct sr_error *pointer_operand(struct emitter *e, const struct syz_node *node,
					struct code_op *op)
{
	// What a bare number stands for: NULL, and four addresses that are never the program's.
	static const uint64_t codes[] = { 0, UINT64_MAX, 0x9999999999999999, 0xffffffff81000000,
					  0xffffffffff600000 };
	const struct syz_value *value = node->value;
	const struct syz_node *pointee = node->children->len ? node->children->pdata[0] : NULL;
	uint64_t offset = value ? value->number : 0;

	if (value ? value->kind == SYZ_NUMBER : node->type->optional) {
		op->value = codes[-offset % G_N_ELEMENTS(codes)];
		return NULL;
	}
	if (value && !value->placed)
		offset = allocate(e, MAX(pointee->size, 1));
	op->value = CODE_DATA_BASE + offset;
	if (pointee && offset + pointee->size > CODE_DATA_BYTES)
		return sr_error_new(SR_ERR_INPUT, "its data does not fit in the 16 MiB data area");
	return pointee ? emit_memory(e, pointee, op->value) : NULL;
}

static struct sr_error *operand(struct emitter *e, const struct syz_node *node, struct code_op *op)
{
	return node->type->kind == TYPE_INT ? int_operand(e, node, op)
					    : pointer_operand(e, node, op);
}

static struct sr_error *emit_scalar(struct emitter *e, const struct syz_node *node, uint64_t at)
{
	const struct syz_type *type = node->type;
	struct code_op op = { .kind = CODE_STORE, .where = at, .size = type->size };
	unsigned slot;

	op.format = type->format;
	SR_TRY(operand(e, node, &op));
	if (type->bits)
		op.value = (op.value & ((1ULL << type->bits) - 1)) << node->shift;
	// Bitfields of one unit become one store.
	if (!node->output && node->shift)
		g_array_index(e->ops, struct code_op, e->ops->len - 1).value |= op.value;
	else if (!node->output)
		g_array_append_val(e->ops, op);

	SR_TRY(emitter_slot(e, node->value ? node->value->defines : 0, &slot));
	if (!slot)
		return NULL;
	if (type->bits || type->size > sizeof(uint64_t))
		return sr_error_new(SR_ERR_INPUT, "a result cannot be read from this field");
	op = (struct code_op){ .kind = CODE_LOAD, .where = at, .size = type->size, .slot = slot };
	g_array_append_val(e->ops, op);
	return NULL;
}

static void emit_bytes(struct emitter *e, const struct syz_node *node, uint64_t at)
{
	struct code_op op = { .kind = CODE_COPY, .where = at, .value = e->bytes->len };
	size_t len;
	const void *data = syz_node_bytes(node, &len);

	op.size = node->size;
	if (node->output || !op.size)
		return;
	g_array_append_val(e->ops, op);
	g_byte_array_append(e->bytes, data, len);
	g_byte_array_set_size(e->bytes, op.value + op.size);
	memset(e->bytes->data + op.value + len, 0, op.size - len);
}

static struct sr_error *emit_memory(struct emitter *e, const struct syz_node *node, uint64_t at)
{
	if (e->bytes->len + e->ops->len * sizeof(struct code_op) > CODE_MAX_BYTES / 2)
		return sr_error_new(SR_ERR_INPUT, "the program writes over %d MiB of data",
				    CODE_MAX_BYTES / 2 >> 20);
	if (node->type->kind <= TYPE_VMA)
		return emit_scalar(e, node, at);
	if (node->type->kind == TYPE_BYTES || (node->value && node->value->kind == SYZ_BYTES))
		emit_bytes(e, node, at);
	ptr_array_each(struct syz_node, child, node->children)
		SR_TRY(emit_memory(e, child, at + child->offset));
	return NULL;
}

struct sr_error *emitter_add_call(struct emitter *e, const struct syz_node *root)
{
	struct code_op args[CODE_ARGS] = { 0 };

	for (unsigned i = 0; i < CODE_ARGS; i++) {
		args[i] = (struct code_op){ .kind = CODE_ARG, .where = i };
		if (i >= root->children->len)
			continue;

		const struct syz_node *node = root->children->pdata[i];

		SR_TRY(sr_error_wrap(operand(e, node, &args[i]), "argument %u", i + 1));
		if (node->type->format == CODE_BIG)
			args[i].value = GUINT64_SWAP_LE_BE(args[i].value) >> (64 - 8 * node->size);
	}
	g_array_append_vals(e->ops, args, CODE_ARGS);
	return NULL;
}
