// SPDX-License-Identifier: GPL-2.0-or-later
#include <math.h>

#include "fuzz/rng.h"
#include "fuzz/generate.h"
#include "fuzz/results.h"
#include "fuzz/reuse.h"

#define MAX_MAKER_DEPTH 2 // of calls that make a resource for a call that makes a resource...
#define REUSE_PERCENT 60
#define FAVOURED_PERCENT 40
#define TIERS 4
#define PAGE_BYTES 4096
// Page ranges lie in a few pages far above the data, so that they meet each other and spare it.
#define VMA_OFFSET (SYZ_DATA_BYTES / 2)

static bool matches(const char *pattern, const char *name, const char *group)
{
	g_autofree char *base = syz_call_base(name);

	return g_pattern_match_simple(pattern, name) || g_pattern_match_simple(pattern, base) ||
	       streq(pattern, group);
}

static bool is_named(const struct generator *g, const char *name, const char *group)
{
	for (char **pattern = g->patterns; pattern && *pattern; pattern++)
		if (matches(*pattern, name, group))
			return true;
	return !g->patterns;
}

static bool is_descriptor(const struct syz_type *type)
{
	while (type && type->parent)
		type = type->parent;
	return type && streq(type->resource, "fd");
}

// Such as AT_FDCWD, and unlike the -1 that is no descriptor.
static bool has_specials(const struct syz_type *type)
{
	return type->choices && (type->parent || type->choices->len > 1);
}

static bool is_described(const struct syz_table *table, const char *pattern)
{
	ptr_array_each(struct syz_signature, signature, syz_table_signatures(table))
		if (!signature->manual && matches(pattern, signature->name, signature->group))
			return true;
	return false;
}

struct generator *generator_create(const struct syz_table *table, char *const *patterns, GRand *rng)
{
	struct generator *g = g_new(struct generator, 1);
	const struct syz_signature *close = syz_table_find(table, "close");
	bool descriptors = false;

	*g = (struct generator){ table, rng, g_ptr_array_new(), g_strdupv((char **)patterns),
				 g_ptr_array_new() };
	for (char **pattern = g->patterns; pattern && *pattern; pattern++)
		if (!is_described(table, *pattern))
			g_ptr_array_add(g->undescribed, *pattern);
	ptr_array_each(struct syz_signature, signature, syz_table_signatures(table)) {
		if (signature->manual || !is_named(g, signature->name, signature->group))
			continue;
		g_ptr_array_add(g->enabled, signature);
		descriptors |= is_descriptor(signature->result);
	}
	// Releasing an object belongs to every subsystem that has descriptors.
	if (descriptors && !g_ptr_array_find(g->enabled, close, NULL))
		g_ptr_array_add(g->enabled, (void *)close);
	return g;
}

void generator_destroy(struct generator *g)
{
	if (!g)
		return;
	g_ptr_array_unref(g->enabled);
	g_ptr_array_unref(g->undescribed);
	g_strfreev(g->patterns);
	g_free(g);
}

bool generator_allows(const struct generator *g, const struct syz_call *call)
{
	const struct syz_signature *signature = syz_table_find(g->table, call->name);

	return is_named(g, call->name, signature ? signature->group : NULL) ||
	       g_ptr_array_find(g->enabled, signature, NULL) || call_defines_any(call);
}

double generator_favour(const struct generator *g, const struct syz_signature *signature)
{
	return g->favours.of_call && signature ? g->favours.of_call(g->favours.context, signature)
					       : 1;
}

// Whether @type holds a resource that is written back (@output), of kind @wanted or narrower; or
// else one that is passed in, for which a @wanted would do.
static bool holds(const struct syz_type *type, bool in_output, bool output,
		  const struct syz_type *wanted)
{
	if (type->resource)
		return in_output == output &&
		       (output ? syz_resource_is(type, wanted) : syz_resource_is(wanted, type));
	if (type->kind == TYPE_POINTER)
		return holds(type->element, type->direction == DIRECTION_OUT, output, wanted);
	if (type->kind == TYPE_STRUCT)
		array_each(struct syz_field, field, type->fields)
			if (holds(field->type, in_output, output, wanted))
				return true;
	return false;
}

static bool makes(const struct syz_signature *signature, const struct syz_type *wanted)
{
	return syz_resource_is(signature->result, wanted) ||
	       holds(signature->args, false, true, wanted);
}

// One that needs a resource itself, as accept() does, less often gives a live one.
static double maker_weight(const struct syz_signature *signature)
{
	array_each(struct syz_field, field, signature->args->fields)
		if (is_descriptor(field->type) && !has_specials(field->type))
			return 0.05;
	return 1;
}

static const struct syz_signature *pick_maker(struct generator *g, const GPtrArray *among,
					      const struct syz_type *wanted)
{
	const struct syz_signature *chosen = NULL;
	double total = 0;

	ptr_array_each(struct syz_signature, signature, among)
		if (!signature->manual && makes(signature, wanted) &&
		    pick_weighted(g->rng, maker_weight(signature) * generator_favour(g, signature),
				  &total))
			chosen = signature;
	return chosen;
}

// Many calls take any descriptor. Those that ask for a socket go deeper, and those that ask for a
// socket of one family deeper still. Tier 0 does not take a @type at all.
static unsigned taker_tier(const struct syz_signature *signature, const struct syz_type *type)
{
	unsigned tier = 1;

	if (type && !holds(signature->args, false, false, type))
		return 0;
	for (; type && type->parent; type = type->parent)
		tier += !holds(signature->args, false, false, type->parent);
	return MIN(tier, TIERS - 1);
}

const struct syz_signature *generate_choice_for(struct generator *g, const struct syz_type *type)
{
	static const double weights[TIERS] = { 0.03, 1, 4, 16 };
	g_autofree unsigned *tiers = g_new(unsigned, g->enabled->len);
	const struct syz_signature *chosen = NULL;
	unsigned in_tier[TIERS] = { 0 };
	double total = 0;

	for (unsigned i = 0; i < g->enabled->len; i++)
		in_tier[tiers[i] = taker_tier(g->enabled->pdata[i], type)]++;
	// A kind of object that has few calls of its own still gets them often.
	for (unsigned i = 0; i < g->enabled->len; i++)
		if (pick_weighted(g->rng,
				  weights[tiers[i]] / sqrt(in_tier[tiers[i]]) *
					  generator_favour(g, g->enabled->pdata[i]),
				  &total))
			chosen = g->enabled->pdata[i];
	return chosen;
}

const struct syz_signature *generate_choice(struct generator *g, const struct syz_prog *prog,
					    unsigned at)
{
	g_autoptr(GArray) results = results_before(g->table, prog, at);

	if (!results->len || percent(g->rng, 15))
		return generate_choice_for(g, NULL);
	return generate_choice_for(
		g, g_array_index(results, struct call_result, below(g->rng, results->len)).type);
}

// Where values are being made: for the call that will be at index *@at.
struct value_site {
	struct generator *g;
	struct syz_prog *prog;
	unsigned *at;
	unsigned depth;
};

static uint64_t pick_range(GRand *rng, const GArray *choices)
{
	const struct syz_range *chosen = NULL;
	double total = 0;

	array_each(struct syz_range, range, choices)
		if (pick_weighted(rng, MIN(range->last - range->first, 3) + 1, &total))
			chosen = range;
	return chosen->first + below(rng, MIN(chosen->last - chosen->first, INT32_MAX - 1) + 1);
}

bool generate_is_choice(const struct syz_type *type, uint64_t value)
{
	if (!type->choices || type->role != INT_FREE)
		return false;
	array_each(struct syz_range, range, type->choices)
		if ((uint32_t)(value - range->first) <= range->last - range->first)
			return true;
	return false;
}

// Leaves *@ret alone if there is none for @type.
static bool pick_favoured(struct generator *g, const struct syz_type *type, uint64_t *ret)
{
	double total = 0;

	if (!g->favours.values || !percent(g->rng, FAVOURED_PERCENT))
		return false;
	array_each(uint64_t, value, g->favours.values)
		if ((!type->choices || generate_is_choice(type, *value)) &&
		    pick_weighted(g->rng, 1, &total))
			*ret = *value;
	return total;
}

static uint64_t pick_number(struct generator *g, const struct syz_type *type)
{
	static const uint64_t edges[] = { 0, 0, 1, 1, 2, 3, 4, 8, 64, 255, 4096, INT32_MAX, -1 };
	GRand *rng = g->rng;
	uint64_t flags = 0;

	if (pick_favoured(g, type, &flags) && !type->combine)
		return flags;
	if (!type->choices || percent(rng, 2))
		return edges[below(rng, G_N_ELEMENTS(edges))];
	if (!type->combine)
		return pick_range(rng, type->choices);
	for (unsigned n = below(rng, 4); n; n--)
		flags |= pick_range(rng, type->choices);
	return flags;
}

static bool is_closed(const struct value_site *s, unsigned result)
{
	for (unsigned i = 0; i < *s->at; i++)
		if (streq(syz_prog_call(s->prog, i)->name, "close") &&
		    call_uses(syz_prog_call(s->prog, i), result))
			return true;
	return false;
}

static unsigned pick_result(struct value_site *s, const struct syz_type *wanted)
{
	g_autoptr(GArray) results = results_before(s->g->table, s->prog, *s->at);
	unsigned chosen = 0;
	double total = 0;

	array_each(struct call_result, result, results)
		if (syz_resource_is(result->type, wanted) && !is_closed(s, result->number) &&
		    pick_weighted(s->g->rng, 1, &total))
			chosen = result->number;
	return chosen;
}

static struct syz_call *add_call(struct value_site *s, const struct syz_signature *signature);

static unsigned make_resource(struct value_site *s, const struct syz_type *wanted)
{
	const struct syz_signature *maker = pick_maker(s->g, s->g->enabled, wanted);
	struct value_site deeper = *s;

	if (!maker && !has_specials(wanted))
		maker = pick_maker(s->g, syz_table_signatures(s->g->table), wanted);

	if (!maker || ++deeper.depth > MAX_MAKER_DEPTH)
		return 0;

	const struct syz_call *call = add_call(&deeper, maker);

	return syz_resource_is(maker->result, wanted) ? call->defines : pick_result(s, wanted);
}

static struct syz_value *new_resource(struct value_site *s, const struct syz_type *type)
{
	GRand *rng = s->g->rng;
	unsigned result = pick_result(s, type);
	bool special = percent(rng, !has_specials(type) ? 1 : result ? 40 : 80);

	if (!special && (!result || percent(rng, 12)))
		result = make_resource(s, type) ?: result;
	if (special || !result)
		return syz_value_new(SYZ_NUMBER,
				     type->choices ? pick_range(rng, type->choices) : type->value);

	struct syz_value *use = syz_value_new(SYZ_USE, 0);

	use->uses = result;
	return use;
}

static struct syz_value *new_int(struct value_site *s, const struct syz_type *type, bool output)
{
	struct syz_value *value;

	switch (type->role) {
	case INT_FREE:
		return syz_value_new(SYZ_NUMBER, output ? 0 : pick_number(s->g, type));
	case INT_CONST:
		return syz_value_new(SYZ_NUMBER, type->value);
	case INT_PROC:
		return syz_value_new(SYZ_NUMBER, below(s->g->rng, CLAMP(type->per_process, 1, 2)));
	case INT_RESOURCE:
		if (!output)
			return new_resource(s, type);
		value = syz_value_new(SYZ_NUMBER, type->value);
		value->defines = type->size <= sizeof(uint64_t) ? ++s->prog->last_result : 0;
		return value;
	default:
		return syz_value_new(SYZ_AUTO, 0);
	}
}

static unsigned pick_length(GRand *rng)
{
	static const unsigned lengths[] = { 0, 1, 4, 8, 16, 20, 32, 64, 100, 256 };

	return lengths[below(rng, G_N_ELEMENTS(lengths))];
}

static void add_path(GRand *rng, GString *out)
{
	static const char *const paths[] = { "./file0", "./file0", "./file0",      "./file1",
					     "./file1", ".",       "./file0/file0" };

	g_string_append(out, paths[below(rng, G_N_ELEMENTS(paths))]);
	// Short names are stored in place and long ones apart, by different code.
	if (out->len > 1 && percent(rng, 20))
		for (unsigned n = percent(rng, 50) ? 20 : 100; n; n--)
			g_string_append_c(out, 'a');
}

static struct syz_value *new_bytes(GRand *rng, const struct syz_type *type, bool output)
{
	struct syz_value *value = syz_value_new(SYZ_BYTES, 0);
	unsigned length = type->varies ? pick_length(rng) : type->size;
	GString *data = g_string_new(NULL);

	if (output)
		length = type->varies && percent(rng, 30) ? PAGE_BYTES : length;
	else if (type->strings)
		g_string_append(data, pick(rng, type->strings));
	else if (type->text == BYTES_PATH)
		add_path(rng, data);
	else if (type->text != BYTES_BLOB)
		g_string_append_c(data, 'a' + below(rng, 3));
	else
		for (unsigned n = percent(rng, 50) ? length : MIN(length, 1); n; n--)
			g_string_append_c(data, below(rng, 256));
	if (!output && (type->text == BYTES_STRING || type->text == BYTES_PATH))
		g_string_append_c(data, 0);
	value->size = type->varies && !output && (type->text || type->strings) ? data->len : length;
	value->data = g_string_free_to_bytes(g_string_truncate(data, value->size));
	return value;
}

static struct syz_value *new_value(struct value_site *s, const struct syz_type *type, bool output);

static struct syz_value *new_pointee(struct value_site *s, const struct syz_type *pointer)
{
	bool output = pointer->direction == DIRECTION_OUT;
	struct syz_value *reused =
		!output && percent(s->g->rng, REUSE_PERCENT)
			? reuse_pointee(s->g->table, s->g->rng, s->prog, *s->at, pointer->element)
			: NULL;

	return reused ?: new_value(s, pointer->element, output);
}

static struct syz_value *new_value(struct value_site *s, const struct syz_type *type, bool output)
{
	GRand *rng = s->g->rng;
	struct syz_value *value;

	switch (type->kind) {
	case TYPE_INT:
		return new_int(s, type, output);
	case TYPE_BYTES:
		return new_bytes(rng, type, output);
	case TYPE_VMA:
		value = syz_value_new(SYZ_VMA, VMA_OFFSET + below(rng, 4) * PAGE_BYTES);
		value->size = (1 + below(rng, 4)) * PAGE_BYTES;
		value->placed = true;
		return value;
	case TYPE_POINTER:
		if (percent(rng, type->optional ? 35 : 1))
			return syz_value_new(SYZ_NUMBER, 0);
		value = syz_value_new(SYZ_POINTER, 0);
		g_ptr_array_add(value->items, new_pointee(s, type));
		return value;
	case TYPE_STRUCT:
		value = syz_value_new(SYZ_STRUCT, 0);
		array_each(struct syz_field, field, type->fields)
			g_ptr_array_add(value->items,
					new_value(s, field->type, output && !field->given));
		return value;
	case TYPE_UNION: {
		const struct syz_field *field = syz_type_field(type, below(rng, type->fields->len));

		value = syz_value_new(SYZ_UNION, 0);
		value->name = g_strdup(field->name);
		g_ptr_array_add(value->items, new_value(s, field->type, output));
		return value;
	}
	default:
		value = syz_value_new(SYZ_ARRAY, 0);
		// A fixed array of constants is left out, which gives the constants.
		for (unsigned n = type->varies                       ? (below(rng, 5) + 1) / 2
				  : type->element->role == INT_CONST ? 0
								     : type->count;
		     n; n--)
			g_ptr_array_add(value->items, new_value(s, type->element, output));
		return value;
	}
}

static struct syz_call *add_call(struct value_site *s, const struct syz_signature *signature)
{
	struct syz_call *call = syz_call_new(signature->name);

	array_each(struct syz_field, field, signature->args->fields)
		g_ptr_array_add(call->args, new_value(s, field->type, false));
	if (signature->result)
		call->defines = ++s->prog->last_result;
	g_ptr_array_insert(s->prog->calls, (*s->at)++, call);
	return call;
}

struct syz_call *generate_call(struct generator *g, struct syz_prog *prog, unsigned *at,
			       const struct syz_signature *signature)
{
	return add_call(&(struct value_site){ g, prog, at }, signature);
}

struct syz_value *generate_value(struct generator *g, struct syz_prog *prog, unsigned *at,
				 const struct syz_type *type)
{
	return new_value(&(struct value_site){ g, prog, at }, type, false);
}

void generate_more(struct generator *g, struct syz_prog *prog, unsigned calls)
{
	unsigned length = MIN(prog->calls->len + calls, FUZZ_MAX_CALLS);

	for (unsigned at = prog->calls->len; at < length;)
		generate_call(g, prog, &at, generate_choice(g, prog, at));
}

struct syz_prog *generate_program(struct generator *g)
{
	struct syz_prog *prog = syz_prog_new();

	generate_more(g, prog, 3 + below(g->rng, 8));
	return prog;
}
