// SPDX-License-Identifier: GPL-2.0-or-later
#include "fuzz/combine.h"
#include "fuzz/rng.h"
#include "fuzz/results.h"

// The first place at which the call at @index has all the results that it uses.
static unsigned earliest_place(const struct syz_prog *prog, unsigned index)
{
	const struct syz_call *call = syz_prog_call(prog, index);

	while (index && !call_depends_on(call, syz_prog_call(prog, index - 1)))
		index--;
	return index;
}

// A kept program ends with a call that reached new code, and a call shares the most with itself.
struct duplicate combine_draw_duplicate(GRand *rng, const struct syz_prog *prog)
{
	unsigned calls = prog->calls->len;
	unsigned index = percent(rng, 50) ? calls - 1 : below(rng, calls);
	unsigned first = earliest_place(prog, index);

	return (struct duplicate){ index,
				   percent(rng, 40) ? index : first + below(rng, calls - first) };
}

struct syz_prog *combine_duplicates(GRand *rng, const struct syz_prog *prog,
				    struct duplicate duplicate)
{
	struct syz_prog *copy = syz_prog_copy(prog);
	unsigned other = below(rng, prog->calls->len), to = duplicate.to;

	syz_prog_duplicate_async(copy, duplicate.index, to);
	if (earliest_place(prog, other) <= to && percent(rng, 15))
		syz_prog_duplicate_async(copy, other + (other >= to), to);
	return copy;
}

struct syz_prog *combine_prefix(struct call_ref call)
{
	struct syz_prog *copy = syz_prog_copy(call.prog);

	g_ptr_array_set_size(copy->calls, call.index + 1);
	if (call.unneeded)
		combine_keep(copy, 0, ~call.unneeded);
	return copy;
}

// Bring the call at @index to just before the last. Where it stays in the set-up too, a copy goes.
static void move_before_last(struct syz_prog *prog, unsigned index, bool stays)
{
	const struct syz_call *call = syz_prog_call(prog, index);
	unsigned last = prog->calls->len - 1;

	stays |= index == last;
	for (unsigned i = index + 1; i <= last; i++)
		stays |= call_depends_on(syz_prog_call(prog, i), call);
	syz_prog_duplicate_async(prog, index, last)->async = false;
	if (!stays)
		syz_prog_remove_call(prog, index);
}

static bool are_related(const struct syz_type *a, const struct syz_type *b)
{
	return syz_resource_is(a, b) || syz_resource_is(b, a);
}

struct renaming {
	const struct syz_value *from, *to;
};

static void find_name(struct syz_value *value, void *context)
{
	const struct syz_value **name = context;

	if (!*name && value->kind == SYZ_POINTER && value->items->len &&
	    syz_value_item(value, 0)->kind == SYZ_BYTES)
		*name = syz_value_item(value, 0);
}

static void rename_value(struct syz_value *value, void *context)
{
	const struct renaming *renaming = context;

	if (value->kind != SYZ_BYTES || !g_bytes_equal(value->data, renaming->from->data))
		return;
	g_bytes_unref(value->data);
	value->data = g_bytes_ref(renaming->to->data);
	value->size = renaming->to->size;
}

// An object such as a file is also known by the name that it was made with.
static void share_name(struct syz_prog *prog, unsigned guest, const struct syz_call *from,
		       const struct syz_call *to)
{
	struct renaming renaming = { 0 };

	syz_call_each_value(from, find_name, &renaming.from);
	syz_call_each_value(to, find_name, &renaming.to);
	for (unsigned i = guest; renaming.from && renaming.to && i < prog->calls->len; i++)
		syz_call_each_value(syz_prog_call(prog, i), rename_value, &renaming);
}

// The results that may stand for the object of @call, with their numbers raised @by so much.
static GArray *handles_of(const struct syz_table *table, struct call_ref call, unsigned by)
{
	g_autoptr(GArray) earlier = results_before(table, call.prog, MAX(call.owner, 1) - 1);
	GArray *results = results_before(table, call.prog, call.owner ?: call.index);

	g_array_remove_range(results, 0, earlier->len);
	array_each(struct call_result, result, results)
		result->number += by;
	return results;
}

// Append @second and the calls that it needs, and let them use the object of @first, not their own.
static void append_on_object(struct generator *g, struct syz_prog *prog, struct call_ref first,
			     struct call_ref second)
{
	g_autoptr(syz_prog) appended = combine_prefix(second);
	unsigned guest = prog->calls->len, shift = prog->last_result;

	syz_prog_append(prog, appended);

	g_autoptr(GArray) hosts = handles_of(g->table, first, 0);
	g_autoptr(GArray) owns = handles_of(g->table, second, shift);
	const struct syz_call *host_call = syz_prog_call(prog, guest - 1);
	const struct syz_call *last = syz_prog_call(prog, prog->calls->len - 1);
	bool is_known = first.owner && second.owner;
	unsigned from = 0, to = 0;
	double total = 0;

	array_each(struct call_result, own, owns) {
		double weight = call_uses(last, own->number) ? 1 : is_known ? 0.1 : 0;

		array_each(struct call_result, host, hosts) {
			if (weight && (is_known || are_related(own->type, host->type)) &&
			    pick_weighted(g->rng,
					  weight * (call_uses(host_call, host->number) ? 3 : 1),
					  &total)) {
				from = own->number;
				to = host->number;
			}
		}
	}
	for (unsigned i = guest; from && i < prog->calls->len; i++)
		call_redirect(syz_prog_call(prog, i), from, to);
	if (is_known)
		share_name(prog, guest, syz_prog_call(second.prog, second.owner - 1),
			   syz_prog_call(first.prog, first.owner - 1));
}

void combine_keep(struct syz_prog *prog, unsigned first, uint64_t wanted)
{
	for (unsigned i = prog->calls->len - 1; i-- > first;) {
		bool needed = i < 64 && wanted >> i & 1;

		for (unsigned j = i + 1; j < prog->calls->len; j++)
			needed |= call_depends_on(syz_prog_call(prog, j), syz_prog_call(prog, i));
		if (!needed)
			syz_prog_remove_call(prog, i);
	}
}

struct syz_prog *combine_own(struct call_ref first, struct call_ref second, bool stays)
{
	struct syz_prog *prog =
		combine_prefix((struct call_ref){ first.prog, MAX(first.index, second.index) });

	move_before_last(prog, MIN(first.index, second.index), stays);
	return prog;
}

struct syz_prog *combine_calls(struct generator *g, struct call_ref first, struct call_ref second)
{
	bool stays = percent(g->rng, 25);

	if (first.prog == second.prog && !first.owner && !second.owner && !first.unneeded)
		return combine_own(first, second, stays);

	struct syz_prog *prog = combine_prefix(first);
	unsigned hosts = prog->calls->len;

	append_on_object(g, prog, first, second);
	if (percent(g->rng, 60))
		combine_keep(prog, hosts, 0);
	move_before_last(prog, hosts - 1, stays && !first.unneeded);
	return prog;
}

void combine_splice(struct generator *g, struct syz_prog *prog, unsigned owner,
		    struct call_ref call)
{
	unsigned hosts = prog->calls->len;

	append_on_object(g, prog, (struct call_ref){ prog, hosts - 1, 0, owner }, call);
	combine_keep(prog, hosts, 0);
}

struct syz_prog *combine_race(const struct syz_prog *prog, unsigned async)
{
	struct syz_prog *copy = syz_prog_copy(prog);
	unsigned at = copy->calls->len - 2;

	if (async)
		g_ptr_array_add(copy->calls, g_ptr_array_steal_index(copy->calls, at));
	syz_prog_call(copy, at)->async = true;
	return copy;
}
