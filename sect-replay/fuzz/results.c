// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/results.h"

static void add_result(GArray *results, unsigned number, const struct syz_type *type)
{
	struct call_result result = { number, type };

	if (number && type && type->resource)
		g_array_append_val(results, result);
}

static void add_read_back(GArray *results, const struct syz_node *node)
{
	if (node->value)
		add_result(results, node->value->defines, node->type);
	ptr_array_each(struct syz_node, child, node->children)
		add_read_back(results, child);
}

GArray *results_before(const struct syz_table *table, const struct syz_prog *prog, unsigned end)
{
	GArray *results = g_array_new(false, false, sizeof(struct call_result));

	for (unsigned i = 0; i < end; i++) {
		const struct syz_call *call = syz_prog_call(prog, i);
		const struct syz_signature *signature = syz_table_find(table, call->name);
		g_autoptr(syz_node) root = NULL;

		if (!signature || !call_defines_any(call))
			continue;

		g_autoptr(sr_error) refusal = syz_bind(table, call, &root);

		add_result(results, call->defines, signature->result);
		if (!refusal)
			add_read_back(results, root);
	}
	return results;
}

struct query {
	const struct syz_call *user;
	unsigned number, to;
	bool found;
};

static void find_use(struct syz_value *value, void *context)
{
	struct query *query = context;

	if (value->kind != SYZ_USE || value->uses != query->number)
		return;
	query->found = true;
	value->uses = query->to;
}

bool call_uses(const struct syz_call *call, unsigned number)
{
	struct query query = { .number = number, .to = number };

	syz_call_each_value(call, find_use, &query);
	return query.found;
}

void call_redirect(struct syz_call *call, unsigned from, unsigned to)
{
	syz_call_each_value(call, find_use, &(struct query){ .number = from, .to = to });
}

static void find_definition(struct syz_value *value, void *context)
{
	struct query *query = context;

	query->found |= value->defines && (!query->user || call_uses(query->user, value->defines));
}

bool call_depends_on(const struct syz_call *call, const struct syz_call *definer)
{
	struct query query = { .user = call, .found = call_uses(call, definer->defines) };

	syz_call_each_value(definer, find_definition, &query);
	return query.found;
}

bool call_defines_any(const struct syz_call *call)
{
	struct query query = { .found = call->defines };

	syz_call_each_value(call, find_definition, &query);
	return query.found;
}

unsigned call_owner(const struct syz_prog *prog, unsigned index)
{
	const struct syz_call *call = syz_prog_call(prog, index);

	if (call_defines_any(call))
		return index + 1;
	for (unsigned i = 0; i < index; i++)
		if (call_depends_on(call, syz_prog_call(prog, i)))
			return i + 1;
	return 0;
}

uint64_t call_kin(const struct syz_prog *prog, unsigned index)
{
	uint64_t makers = 0, kin = 0;

	for (unsigned i = MIN(index, 64); i--;)
		for (unsigned j = i + 1; j <= index; j++)
			if ((j == index || (j < 64 && makers >> j & 1)) &&
			    call_depends_on(syz_prog_call(prog, j), syz_prog_call(prog, i)))
				makers |= 1ULL << i;
	for (unsigned i = 0; i < MIN(index, 64); i++)
		for (unsigned j = 0; j < i; j++)
			if (makers >> j & 1 &&
			    call_depends_on(syz_prog_call(prog, i), syz_prog_call(prog, j)))
				kin |= 1ULL << i;
	return makers | kin;
}
