// SPDX-License-Identifier: GPL-2.0-or-later
// The variables of functions, and the types of globals.
#include "symbols/debuginfo_private.h"

struct global {
	uint64_t address, type;
};

static void variable_clear(struct variable *variable)
{
	g_array_unref(variable->scope);
	g_array_unref(variable->locations);
}

static GArray *locations_of(Dwarf_Die die, unsigned attribute)
{
	GArray *locations = new_array(sizeof(struct location), NULL);

	die_locations(die, attribute, locations);
	return locations;
}

// An inlined copy of a variable leaves its name and type to the original.
static struct variable declaration_of(struct debuginfo *info, Dwarf_Die die)
{
	g_auto(Dwarf_Die) origin = die_at(info->dwarf, die_reference(die, DW_AT_abstract_origin));

	return (struct variable){ die_name(origin ?: die),
				  die_reference(origin ?: die, DW_AT_type) };
}

struct nest {
	int frame_reg;
	unsigned depth, inlining;
};

static void read_variables(struct debuginfo *info, GArray *variables, Dwarf_Die scope,
			   struct nest nest)
{
	g_autoptr(GArray) ranges = ranges_of(scope);

	nest.inlining += die_tag(scope) == DW_TAG_inlined_subroutine;
	nest.depth++;
	die_each_child(info->dwarf, die, scope) {
		unsigned tag = die_tag(die);

		if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
		    nest.depth < MAX_NESTING)
			read_variables(info, variables, die, nest);
		if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter)
			continue;

		struct variable variable = declaration_of(info, die);

		variable.inlining = nest.inlining;
		variable.scope = g_array_ref(ranges);
		variable.locations = locations_of(die, DW_AT_location);
		array_each(struct location, loc, variable.locations) {
			if (loc->reg == LOCATION_FRAME_BASE)
				loc->reg = nest.frame_reg;
		}
		g_array_append_val(variables, variable);
	}
}

const GArray *debuginfo_variables(struct debuginfo *info, uint64_t address)
{
	struct function *function = debuginfo_function_at(info, address);

	if (!function || function->variables)
		return function ? function->variables : NULL;

	g_auto(Dwarf_Die) die = die_at(info->dwarf, function->die);
	g_autoptr(GArray) bases = locations_of(die, DW_AT_frame_base);
	const struct location *base = (void *)bases->data;

	function->variables = new_array(sizeof(struct variable), variable_clear);
	if (bases->len == 1 && base->is_value && !base->offset)
		read_variables(info, function->variables, die, (struct nest){ base->reg });
	return function->variables;
}

static void read_globals(struct debuginfo *info, GArray *globals, Dwarf_Die scope, unsigned depth)
{
	die_each_child(info->dwarf, die, scope) {
		unsigned tag = die_tag(die);

		// clang puts a function's static variables directly under it.
		if (tag == DW_TAG_subprogram && !depth)
			read_globals(info, globals, die, 1);
		if (tag != DW_TAG_variable)
			continue;

		g_autoptr(GArray) locations = locations_of(die, DW_AT_location);

		array_each(struct location, loc, locations) {
			if (loc->reg != LOCATION_ABSOLUTE || loc->is_value || loc->loads)
				continue;

			struct global global = { loc->offset, declaration_of(info, die).type };

			g_array_append_val(globals, global);
		}
	}
}

static uint64_t global_type_in(struct debuginfo *info, struct unit *unit, uint64_t address)
{
	if (!unit->globals) {
		g_auto(Dwarf_Die) die = die_at(info->dwarf, unit->die);

		unit->globals = new_array(sizeof(struct global), NULL);
		read_globals(info, unit->globals, die, 0);
	}
	array_each(struct global, global, unit->globals) {
		if (global->address == address)
			return global->type;
	}
	return 0;
}

// No index leads from a variable to its unit, but that unit lists its address in .debug_addr.
uint64_t debuginfo_global_type(struct debuginfo *info, uint64_t address)
{
	const struct section *table = image_section(info->image, ".debug_addr");

	for (size_t at = 0; table && at + sizeof(address) <= table->size; at += sizeof(address)) {
		if (memcmp(table->data + at, &address, sizeof(address)))
			continue;

		struct unit *owner = NULL;

		array_each(struct unit, unit, info->units) {
			if (unit->address_base && unit->address_base <= at &&
			    (!owner || unit->address_base > owner->address_base))
				owner = unit;
		}

		uint64_t type = owner ? global_type_in(info, owner, address) : 0;

		if (type)
			return type;
	}
	return 0;
}
