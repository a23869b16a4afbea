// SPDX-License-Identifier: GPL-2.0-or-later
// A forward analysis over basic blocks, repeated until nothing changes. A "place" is a register
// or one of the 64-bit slots below the frame pointer that the function loads from or stores to.
#include "symbols/flow.h"

#define MAX_SLOTS 112
#define MAX_PLACES (N_REGS + MAX_SLOTS)
// Real functions settle in a handful of passes.
#define MAX_PASSES 64

struct numbered_root {
	struct root root;
	uint32_t number;
};

struct block {
	uint32_t first, end; // ops
	GArray *sources; // uint32_t: the blocks that lead here
	struct value *out; // NULL until it has been reached
};

struct flow {
	const struct code *code;
	GHashTable *roots; // struct numbered_root
	GPtrArray *numbered;
	uint64_t slots[MAX_SLOTS]; // offsets from the frame pointer
	unsigned n_places;
	GArray *blocks;
	uint32_t *block_of; // by op
	struct value *states; // @n_places before each op
	GHashTable *dominance; // pairs of blocks that were asked about
};

static guint root_hash(const void *key)
{
	const struct root *root = key;

	return ((root->a * 131 + root->b) * 131 + root->c) * 7 + root->kind;
}

static gboolean root_equal(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct root));
}

static struct value unknown(struct flow *flow, enum root_kind kind, uint32_t a, uint32_t b,
			    uint32_t c)
{
	struct numbered_root key = { { kind, a, b, c }, flow->numbered->len };
	struct numbered_root *found = g_hash_table_lookup(flow->roots, &key);

	if (!found) {
		found = g_memdup2(&key, sizeof(key));
		g_hash_table_add(flow->roots, found);
		g_ptr_array_add(flow->numbered, found);
	}
	return (struct value){ &found->root };
}

static uint32_t root_number(const struct root *root)
{
	return ((const struct numbered_root *)root)->number;
}

static bool same_value(struct value a, struct value b)
{
	return a.root == b.root && a.offset == b.offset;
}

static struct value evaluate(struct flow *flow, const struct value *state,
			     const struct operand *operand)
{
	struct value zero = unknown(flow, ROOT_ZERO, 0, 0, 0);
	struct value base = operand->base == NO_REG ? zero : state[operand->base];
	struct value index = operand->index == NO_REG ? zero : state[operand->index];
	struct value sum = base;

	if (index.root != zero.root) {
		uint32_t a = root_number(base.root), b = root_number(index.root);
		bool swap = operand->scale == 1 && a > b;

		sum = unknown(flow, ROOT_SUM, swap ? b : a, swap ? a : b, operand->scale);
	}
	sum.offset = base.offset + index.offset * operand->scale + operand->displacement;
	return sum;
}

static int slot_place(const struct flow *flow, struct value address)
{
	for (unsigned i = N_REGS; address.root->kind == ROOT_FRAME && i < flow->n_places; i++) {
		if (flow->slots[i - N_REGS] == address.offset)
			return i;
	}
	return -1;
}

static void spoil_slots(struct flow *flow, struct value *state, uint32_t index, uint64_t offset,
			unsigned size)
{
	for (unsigned i = N_REGS; i < flow->n_places; i++) {
		uint64_t slot = flow->slots[i - N_REGS];

		if (offset - slot < sizeof(uint64_t) || slot - offset < size)
			state[i] = unknown(flow, ROOT_RESULT, index, i, 0);
	}
}

static void execute(struct flow *flow, struct value *state, uint32_t index)
{
	const struct op *op = code_op(flow->code, index);
	struct value value = {};
	int slot = -1;

	if (op->touches_memory || op->effect == OP_COMPUTE) {
		value = evaluate(flow, state, &op->operand);
		slot = slot_place(flow, value);
	}
	if (op->touches_memory && op->may_store && value.root->kind == ROOT_FRAME)
		spoil_slots(flow, state, index, value.offset, op->memory_size);
	switch (op->effect) {
	case OP_COMPUTE:
		if (op->reg == REG_BP && op->operand.base == REG_SP)
			value = unknown(flow, ROOT_FRAME, 0, 0, 0);
		state[op->reg] = value;
		break;
	case OP_LOAD:
		state[op->reg] = slot >= 0 ? state[slot] : unknown(flow, ROOT_LOAD, index, 0, 0);
		break;
	case OP_STORE:
		// A constant is how a variable starts out that a callee then fills in.
		if (slot >= 0 && state[op->reg].root->kind != ROOT_ZERO)
			state[slot] = state[op->reg];
		break;
	case OP_OTHER:
		for (unsigned reg = 0; reg < N_REGS; reg++) {
			if (op->clobbers & 1 << reg)
				state[reg] = unknown(flow, ROOT_RESULT, index, reg, 0);
		}
	}
}

static void find_slots(struct flow *flow)
{
	struct value slot = unknown(flow, ROOT_FRAME, 0, 0, 0);

	flow->n_places = N_REGS;
	array_each(struct op, op, flow->code->ops) {
		slot.offset = op->operand.displacement;
		if (op->effect == OP_LOAD && op->operand.base == REG_BP &&
		    op->operand.index == NO_REG && flow->n_places < MAX_PLACES &&
		    slot_place(flow, slot) < 0)
			flow->slots[flow->n_places++ - N_REGS] = slot.offset;
	}
}

static struct block *block_at(const struct flow *flow, uint32_t index)
{
	return &g_array_index(flow->blocks, struct block, index);
}

static void link_ops(struct flow *flow, uint32_t from, uint32_t to)
{
	g_array_append_val(block_at(flow, flow->block_of[to])->sources, flow->block_of[from]);
}

static void find_blocks(struct flow *flow)
{
	const struct code *code = flow->code;
	g_autofree bool *starts = g_new0(bool, code->ops->len + 1);

	array_each(struct edge, jump, code->jumps)
		starts[jump->from + 1] = starts[jump->to] = true;
	for (uint32_t i = 0; i < code->ops->len; i++) {
		bool follows = i && code_op(code, i - 1)->falls_through;

		if (starts[i] || !follows) {
			struct block block = { i, i, g_array_new(false, false, sizeof(uint32_t)) };

			g_array_append_val(flow->blocks, block);
		}
		flow->block_of[i] = flow->blocks->len - 1;
		if (starts[i] && follows)
			link_ops(flow, i - 1, i);
		block_at(flow, flow->block_of[i])->end++;
	}
	array_each(struct edge, jump, code->jumps)
		link_ops(flow, jump->from, jump->to);
}

static bool is_padding(const struct flow *flow, const struct block *block)
{
	for (uint32_t i = block->first; i < block->end; i++) {
		if (!code_op(flow->code, i)->is_padding)
			return false;
	}
	return true;
}

// Fill in the state on entry to a block, or return false if nothing has reached it yet.
static bool merge(struct flow *flow, uint32_t index, struct value *state)
{
	const struct block *block = block_at(flow, index);
	bool reached = !index || (!block->sources->len && !is_padding(flow, block));

	for (unsigned i = 0; reached && i < flow->n_places; i++)
		state[i] = !index && i < N_REGS ? unknown(flow, ROOT_ENTRY, i, 0, 0)
						: unknown(flow, ROOT_MERGE, index, i, 0);
	array_each(uint32_t, source, block->sources) {
		const struct value *out = block_at(flow, *source)->out;

		for (unsigned i = 0; out && i < flow->n_places; i++) {
			if (!reached)
				state[i] = out[i];
			else if (!same_value(state[i], out[i]))
				state[i] = unknown(flow, ROOT_MERGE, index, i, 0);
		}
		reached |= out != NULL;
	}
	return reached;
}

static bool run_pass(struct flow *flow)
{
	size_t size = flow->n_places * sizeof(struct value);
	bool changed = false;

	for (uint32_t i = 0; i < flow->blocks->len; i++) {
		struct block *block = block_at(flow, i);
		struct value state[MAX_PLACES];

		if (!merge(flow, i, state) ||
		    (block->out &&
		     !memcmp(state, &flow->states[block->first * flow->n_places], size)))
			continue;
		for (uint32_t op = block->first; op < block->end; op++) {
			memcpy(&flow->states[op * flow->n_places], state, size);
			execute(flow, state, op);
		}
		g_free(block->out);
		block->out = g_memdup2(state, size);
		changed = true;
	}
	return changed;
}

struct flow *flow_create(const struct code *code)
{
	if (!code->understood)
		return NULL;

	struct flow *flow = g_new0(struct flow, 1);

	flow->code = code;
	flow->roots = g_hash_table_new(root_hash, root_equal);
	flow->numbered = g_ptr_array_new_with_free_func(g_free);
	flow->blocks = g_array_new(false, false, sizeof(struct block));
	flow->block_of = g_new(uint32_t, code->ops->len);
	flow->dominance = g_hash_table_new(NULL, NULL);
	unknown(flow, ROOT_ZERO, 0, 0, 0);
	find_slots(flow);
	find_blocks(flow);
	flow->states = g_new0(struct value, (size_t)code->ops->len * flow->n_places);
	for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
		if (!run_pass(flow))
			return flow;
	}
	flow_destroy(flow);
	return NULL;
}

void flow_destroy(struct flow *flow)
{
	if (!flow)
		return;
	array_each(struct block, block, flow->blocks) {
		g_array_unref(block->sources);
		g_free(block->out);
	}
	g_array_unref(flow->blocks);
	g_hash_table_unref(flow->dominance);
	g_hash_table_unref(flow->roots);
	g_ptr_array_unref(flow->numbered);
	g_free(flow->block_of);
	g_free(flow->states);
	g_free(flow);
}

struct value flow_register(const struct flow *flow, size_t index, int reg)
{
	return flow->states[index * flow->n_places + reg];
}

struct value flow_slot(const struct flow *flow, size_t index, struct value address)
{
	int place = address.root ? slot_place(flow, address) : -1;

	return place < 0 ? (struct value){} : flow_register(flow, index, place);
}

struct value flow_address(struct flow *flow, size_t index)
{
	const struct value *state = &flow->states[index * flow->n_places];
	const struct op *op = code_op(flow->code, index);

	return op->touches_memory && state->root ? evaluate(flow, state, &op->operand)
						 : (struct value){};
}

const struct root *flow_root(const struct flow *flow, uint32_t number)
{
	return flow->numbered->pdata[number];
}

// Whether the function's entry leads to block @to by a path that avoids block @avoided.
static bool reaches_around(const struct flow *flow, uint32_t avoided, uint32_t to)
{
	g_autofree bool *seen = g_new0(bool, flow->blocks->len);
	g_autofree uint32_t *stack = g_new(uint32_t, flow->blocks->len);
	size_t depth = 0;

	seen[avoided] = seen[to] = true;
	stack[depth++] = to;
	while (depth) {
		uint32_t at = stack[--depth];
		const struct block *block = block_at(flow, at);

		if (!at || (!block->sources->len && block->out))
			return true;
		array_each(uint32_t, source, block->sources) {
			if (!seen[*source])
				stack[depth++] = *source;
			seen[*source] = true;
		}
	}
	return false;
}

bool flow_dominates(struct flow *flow, size_t earlier, size_t later)
{
	uint32_t a = flow->block_of[earlier], b = flow->block_of[later];
	void *key = GSIZE_TO_POINTER((size_t)a << 32 | b), *answer;

	if (!g_hash_table_lookup_extended(flow->dominance, key, NULL, &answer)) {
		answer = GINT_TO_POINTER(a == b || !reaches_around(flow, a, b));
		g_hash_table_insert(flow->dominance, key, answer);
	}
	return answer;
}
