// SPDX-License-Identifier: GPL-2.0-or-later
#include "syz/bind.h"

#define PAGE_BYTES 4096

// The types of values whose text says everything.
static const struct syz_type plain_number = { .kind = TYPE_INT, .size = 8, .align = 8 };
static const struct syz_type plain_bytes = { .kind = TYPE_BYTES, .varies = true, .align = 1 };
static const struct syz_type plain_in = { .kind = TYPE_POINTER,
					  .size = 8,
					  .element = &plain_bytes };
static const struct syz_type plain_out = {
	.kind = TYPE_POINTER, .size = 8, .element = &plain_bytes, .direction = DIRECTION_OUT
};
static const struct syz_type plain_args = { .kind = TYPE_STRUCT };

struct binder {
	const struct syz_table *table;
	size_t nodes;
};

void syz_node_free(struct syz_node *node)
{
	if (!node)
		return;
	g_ptr_array_unref(node->children);
	g_free(node);
}

static struct syz_node *node_new(struct syz_node *parent, unsigned index,
				 const struct syz_type *type, struct syz_value *value)
{
	struct syz_node *node = g_new0(struct syz_node, 1);

	node->type = type;
	node->value = value && value->kind != SYZ_NIL ? value : NULL;
	node->parent = parent;
	node->children = g_ptr_array_new_with_free_func((GDestroyNotify)syz_node_free);
	node->index = index;
	node->size = type->size;
	if (parent) {
		node->output = parent->output;
		g_ptr_array_add(parent->children, node);
	}
	return node;
}

static bool is(const struct syz_node *node, enum syz_value_kind kind)
{
	return node->value && node->value->kind == kind;
}

static struct sr_error *mismatch(const struct syz_node *node)
{
	static const char *const values[] = { "a number", "a result", "a pointer", "a page range",
					      "bytes",    "a struct", "an array",  "a union",
					      "nil",      "AUTO" };
	static const char *const types[] = { "a number", "a pointer", "a page range", "bytes",
					     "a struct", "a union",   "an array" };

	return sr_error_new(SR_ERR_INPUT, "the text has %s where the description has %s",
			    values[node->value->kind], types[node->type->kind]);
}

// AUTO for a whole struct or array stands for AUTO in each of its members.
static struct syz_value *member(const struct syz_node *node, size_t index)
{
	return is(node, SYZ_AUTO) ? node->value : syz_value_item(node->value, index);
}

static struct sr_error *bind(struct binder *b, struct syz_node *node);

static struct sr_error *bind_pointer(struct binder *b, struct syz_node *node)
{
	if (is(node, SYZ_NUMBER) || is(node, SYZ_VMA) || (!node->value && node->type->optional))
		return NULL;
	if (node->value && !is(node, SYZ_POINTER))
		return mismatch(node);

	bool any = node->value && node->value->any;
	struct syz_node *pointee =
		node_new(node, 0, any ? syz_table_any(b->table) : node->type->element,
			 syz_value_item(node->value, 0));

	pointee->output = !any && node->type->direction == DIRECTION_OUT;
	return bind(b, pointee);
}

const void *syz_node_bytes(const struct syz_node *node, size_t *len)
{
	const GPtrArray *strings = node->type->strings;
	const void *data = "";

	*len = 0;
	if (is(node, SYZ_BYTES)) {
		data = g_bytes_get_data(node->value->data, len);
	} else if (strings && strings->len == 1) {
		data = strings->pdata[0];
		*len = strlen(data) + (node->type->text != BYTES_CHARS);
	}
	if (!node->type->varies)
		*len = MIN(*len, node->type->size);
	return data;
}

static struct sr_error *bind_bytes(struct syz_node *node)
{
	bool left_out = !node->value || is(node, SYZ_AUTO) ||
			(is(node, SYZ_ARRAY) && !node->value->items->len);
	size_t len;

	if (!left_out && !is(node, SYZ_BYTES))
		return mismatch(node);
	syz_node_bytes(node, &len);
	if (node->type->varies)
		node->size = left_out ? len : node->value->size;
	return NULL;
}

static struct sr_error *bind_struct(struct binder *b, struct syz_node *node)
{
	struct syz_placer placer = { 0 };

	if (node->value && !is(node, SYZ_STRUCT) && !is(node, SYZ_AUTO))
		return mismatch(node);
	for (unsigned i = 0; i < node->type->fields->len; i++) {
		const struct syz_field *field = syz_type_field(node->type, i);
		struct syz_node *child = node_new(node, i, field->type, member(node, i));

		child->output &= !field->given;
		SR_TRY(bind(b, child));
		syz_place_field(&placer, node->type, field->type, child->size);
		child->offset = placer.offset;
		child->shift = placer.shift;
	}
	if (node->type->varies)
		node->size = syz_round_up(placer.end, node->type->tail_align);
	return NULL;
}

static bool defines_result(const struct syz_value *value)
{
	ptr_array_each(struct syz_value, item, value->items)
		if (defines_result(item))
			return true;
	return value->defines;
}

static struct sr_error *bind_union(struct binder *b, struct syz_node *node)
{
	if (node->value && !is(node, SYZ_UNION))
		return mismatch(node);

	int index = node->value ? syz_type_find_field(node->type, node->value->name) : 0;

	// Of an output that yields no result, only the size matters.
	if (index < 0 && node->output && !node->type->varies && !defines_result(node->value))
		return NULL;
	if (index < 0)
		return sr_error_new(SR_ERR_INPUT, "the alternative @%s has no description",
				    node->value->name);
	if (!node->value && streq(syz_type_field(node->type, 0)->name, "flattened_only"))
		return sr_error_new(SR_ERR_INPUT, "the default alternative has no description");

	struct syz_node *child = node_new(node, index, syz_type_field(node->type, index)->type,
					  syz_value_item(node->value, 0));

	SR_TRY(bind(b, child));
	if (node->type->varies)
		node->size = child->size;
	return NULL;
}

static struct sr_error *bind_array(struct binder *b, struct syz_node *node)
{
	const struct syz_type *type = node->type;
	uint64_t end = 0;

	// Some versions of syzkaller print an array of constant bytes as a string.
	if (is(node, SYZ_BYTES) && type->element->kind == TYPE_INT && type->element->size == 1)
		return bind_bytes(node);
	if (node->value && !is(node, SYZ_ARRAY) && !is(node, SYZ_AUTO))
		return mismatch(node);

	size_t count = !type->varies ? type->count : node->value ? node->value->items->len : 0;

	for (size_t i = 0; i < count; i++) {
		struct syz_node *child = node_new(node, i, type->element, member(node, i));

		SR_TRY(bind(b, child));
		child->offset = end;
		end += child->size;
	}
	node->size = end;
	return NULL;
}

static struct sr_error *bind(struct binder *b, struct syz_node *node)
{
	if (++b->nodes > SYZ_MAX_VALUES)
		return sr_error_new(SR_ERR_INPUT, "more than %d values", SYZ_MAX_VALUES);
	switch (node->type->kind) {
	case TYPE_INT:
		return !node->value || is(node, SYZ_NUMBER) || is(node, SYZ_USE) ||
				       is(node, SYZ_AUTO)
			       ? NULL
			       : mismatch(node);
	case TYPE_VMA:
		return !node->value || is(node, SYZ_NUMBER) || is(node, SYZ_VMA) ||
				       (is(node, SYZ_POINTER) && node->value->placed)
			       ? NULL
			       : mismatch(node);
	case TYPE_POINTER:
		return bind_pointer(b, node);
	case TYPE_BYTES:
		return bind_bytes(node);
	case TYPE_STRUCT:
		return bind_struct(b, node);
	case TYPE_UNION:
		return bind_union(b, node);
	default:
		return bind_array(b, node);
	}
}

// A result that is missing stands for a default that only its type gives: -1 for a descriptor, 0
// for a pid. The type is known where all described variants of the call agree, as on ioctl's
// descriptor.
static const struct syz_type *agreed_resource(const struct syz_table *table, const char *name,
					      unsigned index)
{
	const struct syz_type *agreed = NULL;
	size_t len = strcspn(name, "$");

	ptr_array_each(const struct syz_signature, variant, syz_table_signatures(table)) {
		if (strcspn(variant->name, "$") != len || strncmp(variant->name, name, len) != 0)
			continue;
		if (index >= variant->args->fields->len)
			return NULL;

		const struct syz_type *type = syz_type_field(variant->args, index)->type;

		if (!type->resource || (agreed && agreed->value != type->value))
			return NULL;
		agreed = type;
	}
	return agreed;
}

// A buffer of fixed size is printed without its zeros, but for one. After a string that is
// harmless.
static bool may_be_cut_short(const struct syz_value *bytes)
{
	size_t len;
	const char *data = g_bytes_get_data(bytes->data, &len);

	return bytes->size == len && !data[len - 1] && !g_utf8_validate_len(data, len - 1, NULL);
}

// The type of argument @index of a call with no description, if its text says everything.
static const struct syz_type *plain_type(const struct syz_table *table, const struct syz_call *call,
					 unsigned index)
{
	const struct syz_value *value = call->args->pdata[index];
	const struct syz_value *pointee = syz_value_item(value, 0);

	// Where a pointer belongs, -2 to -4 are codes for other addresses.
	if (value->kind == SYZ_NUMBER)
		return -value->number >= 2 && -value->number <= 4 ? NULL : &plain_number;
	if (value->kind == SYZ_USE)
		return agreed_resource(table, call->name, index);
	if (value->kind == SYZ_VMA || value->any)
		return &plain_in;
	if (value->kind != SYZ_POINTER || !pointee || pointee->kind != SYZ_BYTES)
		return NULL;
	if (!g_bytes_get_size(pointee->data))
		return &plain_out;
	return may_be_cut_short(pointee) ? NULL : &plain_in;
}

struct sr_error *syz_bind(const struct syz_table *table, const struct syz_call *call,
			  struct syz_node **ret)
{
	const struct syz_signature *signature = syz_table_find(table, call->name);
	g_autoptr(syz_node) root =
		node_new(NULL, 0, signature ? signature->args : &plain_args, NULL);
	unsigned count = signature ? signature->args->fields->len : MIN(call->args->len, CODE_ARGS);
	struct binder binder = { .table = table };

	if (syz_call_number(call->name) < 0)
		return sr_error_new(SR_ERR_INPUT, "%s",
				    g_str_has_prefix(call->name, "syz_")
					    ? "this helper of syzkaller's is not built in"
					    : "x86-64 has no such system call");
	for (unsigned i = 0; i < count; i++) {
		struct syz_value *value = i < call->args->len ? call->args->pdata[i] : NULL;
		const struct syz_type *type = signature ? syz_type_field(signature->args, i)->type
							: plain_type(table, call, i);

		if (!type)
			return sr_error_new(
				SR_ERR_INPUT,
				"the call has no description, and argument %u needs one", i + 1);
		SR_TRY(sr_error_wrap(bind(&binder, node_new(root, i, type, value)), "argument %u",
				     i + 1));
	}
	*ret = g_steal_pointer(&root);
	return NULL;
}

// The field that an integer measures. The integer may itself be behind a pointer.
static const struct syz_node *find_target(const struct syz_node *node)
{
	const char *name = node->type->target;

	while (node->parent->type->kind != TYPE_STRUCT)
		node = node->parent;
	if (streq(name, ""))
		return node->parent;

	int index = name ? syz_type_find_field(node->parent->type, name) : (int)node->index - 1;

	return index < 0 ? NULL : node->parent->children->pdata[index];
}

static uint64_t measure(const struct syz_node *node, bool in_elements)
{
	if (is(node, SYZ_VMA))
		return node->value->size;
	if (node->type->kind == TYPE_VMA)
		return node->value ? 0 : PAGE_BYTES;
	if (node->type->kind == TYPE_POINTER)
		return node->children->len ? measure(node->children->pdata[0], in_elements) : 0;
	if (in_elements && node->type->kind == TYPE_ARRAY && is(node, SYZ_ARRAY) &&
	    !(node->parent->value && node->parent->value->any))
		return node->children->len;
	return in_elements && node->type->count ? node->type->count : node->size;
}

struct sr_error *syz_node_auto(const struct syz_node *node, uint64_t *ret)
{
	enum syz_int_role role = node->type->role;

	*ret = node->type->value;
	if (role == INT_CONST)
		return NULL;
	if (role != INT_LEN && role != INT_SIZE && role != INT_OFFSET)
		return sr_error_new(SR_ERR_INPUT, "AUTO is neither a constant nor a length here");

	const struct syz_node *target = find_target(node);

	if (!target)
		return sr_error_new(SR_ERR_INPUT, "the description measures a field that it lacks");
	*ret = role == INT_OFFSET ? target->offset : measure(target, role == INT_LEN);
	return NULL;
}
