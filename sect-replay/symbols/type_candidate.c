// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the types that an address points into. The address is an unknown plus a constant
// (flow.h). Whatever says what that unknown points to makes a candidate: a variable that holds it,
// the field that it was loaded from, the caller that passed it, or the expression in the source.
// The candidates must agree on one field (path.h).
#include "symbols/type_candidate.h"

#include "symbols/expression.h"

// How many loads and sums are followed back from an address.
#define MAX_HOPS 5
// A statement that is continued over more lines than this is not read to its end.
#define MAX_STATEMENT_LINES 4

// One place at which an address is being traced.
struct trace_point {
	struct symtab *st;
	const struct routine *routine;
	size_t op;
	unsigned hops;
};

GArray *type_candidates_new(void)
{
	return g_array_new(false, false, sizeof(struct type_candidate));
}

void type_candidates_add(GArray *candidates, struct type_candidate type_candidate)
{
	array_each(struct type_candidate, other, candidates) {
		if (other->offset == type_candidate.offset &&
		    other->indexed == type_candidate.indexed &&
		    other->global == type_candidate.global &&
		    streq(other->type->name, type_candidate.type->name))
			return;
	}
	if (type_candidate.global || type_candidate.type->kind == TYPE_RECORD)
		g_array_append_val(candidates, type_candidate);
}

void propose_global(struct symtab *st, uint64_t address, bool indexed, GArray *candidates)
{
	const struct symbol *symbol = symtab_symbol_at(st, address);
	void *die;

	if (!symbol || symbol->is_function)
		return;
	if (!g_hash_table_lookup_extended(st->global_types, symbol, NULL, &die)) {
		die = GSIZE_TO_POINTER(
			debuginfo_global_type(symtab_debuginfo(st), symbol->address));
		g_hash_table_insert(st->global_types, (void *)symbol, die);
	}
	if (die)
		type_candidates_add(candidates,
				    (struct type_candidate){
					    type_get(st->types, GPOINTER_TO_SIZE(die)),
					    address - symbol->address, indexed, symbol->name });
}

const struct type *type_of_global(struct symtab *st, const char *name)
{
	g_autoptr(GPtrArray) symbols = symtab_lookup(st, name);
	g_autoptr(GArray) candidates = type_candidates_new();

	if (symbols->len == 1)
		propose_global(st, ((const struct symbol *)symbols->pdata[0])->address, false,
			       candidates);
	return candidates->len ? g_array_index(candidates, struct type_candidate, 0).type : NULL;
}

// The pointer that @loc gives before op @index: the variable itself, or else its address.
static struct value pointer_at(const struct flow *flow, size_t index, const struct location *loc,
			       bool is_pointer)
{
	struct value value = flow_register(flow, index, loc->reg);

	value.offset += loc->offset;
	if (loc->loads)
		value = flow_slot(flow, index, value);
	value.offset += loc->addend;
	if (is_pointer)
		return loc->is_value ? value : flow_slot(flow, index, value);
	return loc->is_value ? (struct value){} : value;
}

// A variable that lives on the stack shares its slot with others, so the slot is known to hold
// it only where the code uses the slot.
static bool uses_slot(const struct code *code, size_t index, const struct location *loc)
{
	const struct op *op = code_op(code, index);

	return op->effect == OP_LOAD && op->operand.base == loc->reg &&
	       op->operand.displacement == loc->offset;
}

static void propose_over_range(const struct trace_point *at, const struct address_range *range,
			       const struct location *loc, const struct type *type,
			       struct value address, GArray *candidates)
{
	const struct code *code = at->routine->code;
	bool is_pointer = type->kind == TYPE_POINTER;
	bool is_homed = is_pointer && !loc->is_value && !loc->range.end;

	for (int i = code_index(code, range->start);
	     i >= 0 && i < (int)code->ops->len &&
	     code_op(code, i)->instruction.address < range->end;
	     i++) {
		struct value value = pointer_at(at->routine->flow, i, loc, is_pointer);

		// A cast on one branch says nothing about another, and stack memory is reused.
		if (value.root != address.root || (is_homed && !uses_slot(code, i, loc)) ||
		    (address.root->kind == ROOT_FRAME && (size_t)i != at->op) ||
		    !flow_dominates(at->routine->flow, i, at->op))
			continue;
		type_candidates_add(
			candidates,
			(struct type_candidate){ is_pointer ? type_get(at->st->types, type->target)
							    : type,
						 address.offset - value.offset });
	}
}

static void propose_variables(const struct trace_point *at, struct value address,
			      GArray *candidates)
{
	const GArray *variables =
		debuginfo_variables(symtab_debuginfo(at->st), at->routine->symbol->address);

	if (!variables)
		return;
	array_each(struct variable, variable, variables) {
		const struct type *type = type_get(at->st->types, variable->type);

		if (type->kind != TYPE_POINTER && type->kind != TYPE_RECORD)
			continue;
		array_each(struct location, loc, variable->locations) {
			if (loc->reg < 0)
				continue;
			if (loc->range.end) {
				propose_over_range(at, &loc->range, loc, type, address, candidates);
				continue;
			}
			array_each(struct address_range, range, variable->scope)
				propose_over_range(at, range, loc, type, address, candidates);
		}
	}
}

char *source_around(struct symtab *st, uint64_t address)
{
	const struct inline_chain *chain = symtab_locate(st, address);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < chain->n_frames; i++) {
		const struct source_frame *frame = &chain->frames[i];

		for (unsigned more = 0; frame->line && more < MAX_STATEMENT_LINES; more++) {
			const char *line = symtab_source_line(st, frame->file, frame->line + more);

			g_string_append_printf(text, "%s\n", line ?: "");
			if (!line || !g_str_has_suffix(line, ","))
				break;
		}
	}
	return g_string_free(text, false);
}

static void propose_address(const struct trace_point *at, struct value address, GArray *candidates);

static void propose_loaded(const struct trace_point *at, struct value address, GArray *candidates)
{
	struct trace_point load = { at->st, at->routine, address.root->a, at->hops + 1 };
	g_autoptr(GArray) sources = type_candidates_new();
	g_autofree char *source =
		source_around(at->st, code_op(at->routine->code, load.op)->instruction.address);
	struct path_query query = { sources, sizeof(uint64_t), .to_scalar = true, source };
	g_auto(path) field = {};

	propose_address(&load, flow_address(at->routine->flow, load.op), sources);
	if (path_find(at->st->types, &query, &field) && field.leaf &&
	    field.leaf->kind == TYPE_POINTER)
		type_candidates_add(candidates, (struct type_candidate){
							type_get(at->st->types, field.leaf->target),
							address.offset });
}

// `current` is read from per-CPU data, by assembly that has no type. The first task has the same.
static void propose_current(const struct trace_point *at, struct value address, GArray *candidates)
{
	const struct instruction *load = &code_op(at->routine->code, address.root->a)->instruction;

	if (!g_str_has_prefix(load->text, "movq %gs:") ||
	    !streq(symtab_locate(at->st, load->address)->frames[0].function, "get_current"))
		return;

	const struct type *task = type_of_global(at->st, "init_task");

	if (task)
		type_candidates_add(candidates, (struct type_candidate){ task, address.offset });
}

// Of two terms, the one that is scaled is the index. If neither is, either may be.
static void propose_indexed(const struct trace_point *at, struct value address, GArray *candidates)
{
	struct trace_point term = { at->st, at->routine, at->op, at->hops + 1 };
	const struct root *sum = address.root;
	g_autoptr(GArray) found = type_candidates_new();

	propose_address(&term,
			(struct value){ flow_root(at->routine->flow, sum->a), address.offset },
			found);
	if (sum->c == 1)
		propose_address(
			&term,
			(struct value){ flow_root(at->routine->flow, sum->b), address.offset },
			found);
	array_each(struct type_candidate, type_candidate, found) {
		type_candidate->indexed = true;
		type_candidates_add(candidates, *type_candidate);
	}
}

static void propose_address(const struct trace_point *at, struct value address, GArray *candidates)
{
	if (!address.root || at->hops > MAX_HOPS)
		return;
	if (address.root->kind == ROOT_ZERO) {
		propose_global(at->st, address.offset, false, candidates);
		return;
	}
	propose_variables(at, address, candidates);
	if (address.root->kind == ROOT_LOAD)
		propose_loaded(at, address, candidates);
	if (address.root->kind == ROOT_RESULT)
		propose_current(at, address, candidates);
	// A variable that points at the element says more than the array does.
	if (address.root->kind == ROOT_SUM && !candidates->len)
		propose_indexed(at, address, candidates);
}

bool is_plain_check(struct symtab *st, const struct access_site *site)
{
	const char *callee = symtab_callee(st, site->pc) ?: "";

	return g_str_has_prefix(callee, "__asan_load") || g_str_has_prefix(callee, "__asan_store");
}

// The type of the variable @name that is in scope at @address, @inlining calls deep. NULL if one
// shadows another.
static const struct type *variable_type(struct symtab *st, uint64_t address, unsigned inlining,
					const char *name)
{
	const GArray *variables = debuginfo_variables(symtab_debuginfo(st), address);
	const struct type *type = NULL;

	if (!variables)
		return NULL;
	array_each(struct variable, variable, variables) {
		if (variable->inlining != inlining || !streq(variable->name, name) ||
		    !ranges_hold(variable->scope, address))
			continue;
		if (type)
			return NULL;
		type = type_get(st->types, variable->type);
	}
	return type;
}

// The compiler often keeps no location for what container_of() returned, only its declaration.
// Returns whether the frame merely unwraps a lock, so that its caller has more to say.
static bool propose_expression(struct symtab *st, const struct access_site *site,
			       const struct inline_chain *chain, size_t index, GArray *candidates)
{
	const struct source_frame *frame = &chain->frames[index];
	enum expression_use use = !site->size ? USE_LOCK : site->is_write ? USE_STORE : USE_LOAD;
	g_auto(GStrv) names =
		expression_at(symtab_source_line(st, frame->file, frame->line), frame->column, use);
	const struct type *type =
		names ? variable_type(st, frame->address, chain->n_frames - 1 - index, names[0])
		      : NULL;
	struct type_candidate type_candidate = { type };

	for (size_t i = 1; type && names[i]; i++) {
		if (type->kind == TYPE_POINTER) {
			type = type_get(st->types, type->target);
			type_candidate = (struct type_candidate){ type };
		}
		type = type_find_member(st->types, type, names[i], &type_candidate.offset);
	}
	if (!type || (site->size ? type->size != site->size : !type_is_lock(type)))
		return false;
	type_candidates_add(candidates, type_candidate);
	return !site->size && type_is_lock(type_candidate.type);
}

void propose_source(struct symtab *st, const struct access_site *site, GArray *candidates)
{
	const struct inline_chain *chain = symtab_locate_call(st, site->pc);

	if (site->size && !is_plain_check(st, site))
		return;
	for (size_t i = 0;
	     i < chain->n_frames && propose_expression(st, site, chain, i, candidates);)
		i++;
}

static bool is_argument(const struct root *root)
{
	static const unsigned arguments =
		1 << REG_DI | 1 << REG_SI | 1 << REG_DX | 1 << REG_CX | 1 << REG_8 | 1 << REG_9;

	return root && root->kind == ROOT_ENTRY && arguments & 1 << root->a;
}

// Follow the address out through the callers for as long as it came in as an argument.
void propose_site(struct symtab *st, const struct access_site *site, GArray *candidates)
{
	int reg = symtab_address_register(st, site);
	const struct symbol *callee = NULL;
	uint64_t offset = 0;

	for (size_t depth = 0; reg != NO_REG && depth <= site->n_callers; depth++) {
		struct trace_point at = { st };

		at.routine = symtab_call(st, depth ? site->callers[depth - 1] : site->pc, &at.op);
		if (!at.routine || !at.routine->flow)
			return;

		// A frame may be missing, as after a tail call or an interrupt.
		if (callee && code_op(at.routine->code, at.op)->target != callee->address)
			return;

		struct value address = flow_register(at.routine->flow, at.op, reg);

		address.offset += offset;
		propose_address(&at, address, candidates);
		reg = is_argument(address.root) ? (int)address.root->a : NO_REG;
		offset = address.offset;
		callee = at.routine->symbol;
	}
}
