// SPDX-License-Identifier: GPL-2.0-or-later
// libdwarf's own loader reads each section whole, which for a kernel is hundreds of megabytes.
// So it is handed our mapping instead, and touches only the pages that it needs.
#include "symbols/die.h"

static const char *const section_names[] = {
	".debug_info", ".debug_abbrev",   ".debug_str",      ".debug_str_offsets", ".debug_addr",
	".debug_line", ".debug_line_str", ".debug_rnglists", ".debug_loclists",
};

static int get_section_info(void *object, dwarf_section_index index,
			    Dwarf_Obj_Access_Section_a *ret, int *error)
{
	const struct dwarf *dwarf = object;
	const struct section *section = dwarf->sections->pdata[index];

	*ret = (Dwarf_Obj_Access_Section_a){
		.DWARF_SECTION_FIELD(name) = section->name,
		.DWARF_SECTION_FIELD(size) = section->size,
	};
	return DW_DLV_OK;
}

static int load_section(void *object, dwarf_section_index index, Dwarf_Small **ret, int *error)
{
	const struct dwarf *dwarf = object;
	const struct section *section = dwarf->sections->pdata[index];

	*ret = (Dwarf_Small *)section->data;
	return DW_DLV_OK;
}

static Dwarf_Unsigned get_section_count(void *object)
{
	return ((const struct dwarf *)object)->sections->len;
}

static dwarf_byte_order get_byte_order(void *object)
{
	return DWARF_LITTLE_ENDIAN;
}

static Dwarf_Small get_length_size(void *object)
{
	return 4;
}

static Dwarf_Small get_pointer_size(void *object)
{
	return 8;
}

#if DWARF_OBJECT_HAS_FILE_SIZE
static Dwarf_Unsigned get_filesize(void *object)
{
	Dwarf_Unsigned size = 0;

	ptr_array_each(const struct section, section, ((const struct dwarf *)object)->sections)
		size += section->size;
	return size;
}
#endif

static const Dwarf_Obj_Access_Methods_a methods = {
	.DWARF_OBJECT_FIELD(get_section_info) = get_section_info,
	.DWARF_OBJECT_FIELD(get_byte_order) = get_byte_order,
	.DWARF_OBJECT_FIELD(get_length_size) = get_length_size,
	.DWARF_OBJECT_FIELD(get_pointer_size) = get_pointer_size,
	.DWARF_OBJECT_FIELD(get_section_count) = get_section_count,
	.DWARF_OBJECT_FIELD(load_section) = load_section,
#if DWARF_OBJECT_HAS_FILE_SIZE
	.DWARF_OBJECT_FIELD(get_filesize) = get_filesize,
#endif
};

// With no handler and no place for the error, libdwarf would abort.
static void ignore_error(Dwarf_Error error, Dwarf_Ptr context)
{
}

struct dwarf *dwarf_open(struct image *image)
{
	static const struct section null_section = { .name = "" };
	struct dwarf *dwarf = g_new0(struct dwarf, 1);

	dwarf->access = (Dwarf_Obj_Access_Interface_a){ dwarf, &methods };
	dwarf->sections = g_ptr_array_new();
	g_ptr_array_add(dwarf->sections, (void *)&null_section);
	for (size_t i = 0; i < G_N_ELEMENTS(section_names); i++) {
		const struct section *section = image_section(image, section_names[i]);

		if (section)
			g_ptr_array_add(dwarf->sections, (void *)section);
	}

	Dwarf_Error error = NULL;

	// We free what we are given, so libdwarf need not keep a tree of all that it allocates.
	dwarf_set_de_alloc_flag(false);

	if (dwarf_object_init_b(&dwarf->access, ignore_error, NULL, DW_GROUPNUMBER_ANY, &dwarf->dbg,
				&error) == DW_DLV_OK)
		return dwarf;
	if (error)
		dwarf_dealloc_error(NULL, error);
	dwarf->dbg = NULL;
	dwarf_close(dwarf);
	return NULL;
}

void dwarf_close(struct dwarf *dwarf)
{
	if (!dwarf)
		return;
	if (dwarf->dbg)
		dwarf_object_finish(dwarf->dbg);
	g_ptr_array_unref(dwarf->sections);
	g_free(dwarf);
}

Dwarf_Die die_at(struct dwarf *dwarf, uint64_t offset)
{
	Dwarf_Die die;

	return offset && dwarf_offdie_b(dwarf->dbg, offset, true, &die, NULL) == DW_DLV_OK ? die
											   : NULL;
}

static Dwarf_Die sibling_of(struct dwarf *dwarf, Dwarf_Die die)
{
	Dwarf_Die next;

	return dwarf_siblingof_b(dwarf->dbg, die, true, &next, NULL) == DW_DLV_OK ? next : NULL;
}

Dwarf_Die die_next_unit(struct dwarf *dwarf)
{
	Dwarf_Unsigned length, type_offset, next;
	Dwarf_Half version, address_size, length_size, extension_size, type;
	Dwarf_Off abbrev;
	Dwarf_Sig8 signature;

	if (dwarf_next_cu_header_d(dwarf->dbg, true, &length, &version, &abbrev, &address_size,
				   &length_size, &extension_size, &signature, &type_offset, &next,
				   &type, NULL) != DW_DLV_OK)
		return NULL;
	return sibling_of(dwarf, NULL);
}

Dwarf_Die die_child(Dwarf_Die die)
{
	Dwarf_Die child;

	return die && dwarf_child(die, &child, NULL) == DW_DLV_OK ? child : NULL;
}

void die_advance(struct dwarf *dwarf, Dwarf_Die *die)
{
	g_auto(Dwarf_Die) old = *die;

	*die = sibling_of(dwarf, old);
}

unsigned die_tag(Dwarf_Die die)
{
	Dwarf_Half tag;

	return dwarf_tag(die, &tag, NULL) == DW_DLV_OK ? tag : 0;
}

uint64_t die_offset(Dwarf_Die die)
{
	Dwarf_Off offset;

	return dwarf_dieoffset(die, &offset, NULL) == DW_DLV_OK ? offset : 0;
}

bool die_has(Dwarf_Die die, unsigned attribute)
{
	Dwarf_Bool has;

	return dwarf_hasattr(die, attribute, &has, NULL) == DW_DLV_OK && has;
}

const char *die_name(Dwarf_Die die)
{
	char *name;

	return die && dwarf_diename(die, &name, NULL) == DW_DLV_OK ? name : NULL;
}

static Dwarf_Attribute attribute_of(Dwarf_Die die, unsigned attribute, Dwarf_Half *form)
{
	g_auto(Dwarf_Attribute) attr = NULL;

	if (!die || dwarf_attr(die, attribute, &attr, NULL) != DW_DLV_OK ||
	    dwarf_whatform(attr, form, NULL) != DW_DLV_OK)
		return NULL;
	return g_steal_pointer(&attr);
}

static bool attribute_number(Dwarf_Attribute attr, Dwarf_Half form, Dwarf_Unsigned *ret)
{
	if (form == DW_FORM_sec_offset)
		return dwarf_global_formref(attr, ret, NULL) == DW_DLV_OK;
	return dwarf_formudata(attr, ret, NULL) == DW_DLV_OK;
}

uint64_t die_number(Dwarf_Die die, unsigned attribute, uint64_t absent)
{
	Dwarf_Half form;
	g_auto(Dwarf_Attribute) attr = attribute_of(die, attribute, &form);
	Dwarf_Unsigned number;

	return attr && attribute_number(attr, form, &number) ? number : absent;
}

uint64_t die_reference(Dwarf_Die die, unsigned attribute)
{
	Dwarf_Half form;
	g_auto(Dwarf_Attribute) attr = attribute_of(die, attribute, &form);
	Dwarf_Off offset;

	return attr && dwarf_global_formref(attr, &offset, NULL) == DW_DLV_OK ? offset : 0;
}

static void add_range(GArray *ranges, uint64_t start, uint64_t end)
{
	struct address_range range = { start, end };

	// The linker moves the code that it discards to 0.
	if (start && start < end)
		g_array_append_val(ranges, range);
}

static void read_range_list(Dwarf_Attribute attr, Dwarf_Half form, GArray *ranges)
{
	Dwarf_Unsigned index, count, offset;
	Dwarf_Rnglists_Head head;

	if (!attribute_number(attr, form, &index) ||
	    dwarf_rnglists_get_rle_head(attr, form, index, &head, &count, &offset, NULL) !=
		    DW_DLV_OK)
		return;
	for (Dwarf_Unsigned i = 0; i < count; i++) {
		Dwarf_Unsigned raw_start, raw_end, start, end;
		Dwarf_Bool unavailable = false;
		unsigned length, kind;

		if (dwarf_get_rnglists_entry_fields_a(head, i, &length, &kind, &raw_start, &raw_end,
						      &unavailable, &start, &end,
						      NULL) == DW_DLV_OK &&
		    !unavailable && kind != DW_RLE_end_of_list && kind != DW_RLE_base_address &&
		    kind != DW_RLE_base_addressx)
			add_range(ranges, start, end);
	}
	dwarf_dealloc_rnglists_head(head);
}

void die_ranges(Dwarf_Die die, GArray *ranges)
{
	Dwarf_Half form;
	g_auto(Dwarf_Attribute) attr = attribute_of(die, DW_AT_ranges, &form);
	enum Dwarf_Form_Class class;
	Dwarf_Addr low, high;

	if (attr)
		read_range_list(attr, form, ranges);
	else if (dwarf_lowpc(die, &low, NULL) == DW_DLV_OK &&
		 dwarf_highpc_b(die, &high, &form, &class, NULL) == DW_DLV_OK)
		add_range(ranges, low, class == DW_FORM_CLASS_CONSTANT ? low + high : high);
}

// The first operation of an expression gives the base.
static bool start_location(Dwarf_Die die, unsigned op, uint64_t operand, struct location *loc)
{
	Dwarf_Addr address = operand;

	loc->offset = operand;
	if (op >= DW_OP_reg0 && op <= DW_OP_reg15) {
		*loc = (struct location){ loc->range, op - DW_OP_reg0, .is_value = true };
	} else if (op >= DW_OP_breg0 && op <= DW_OP_breg15) {
		loc->reg = op - DW_OP_breg0;
	} else if (op == DW_OP_fbreg) {
		loc->reg = LOCATION_FRAME_BASE;
	} else if (op == DW_OP_addr ||
		   (op == DW_OP_addrx &&
		    dwarf_debug_addr_index_to_addr(die, operand, &address, NULL) == DW_DLV_OK)) {
		loc->reg = LOCATION_ABSOLUTE;
		loc->offset = address;
	} else {
		return false;
	}
	return true;
}

static bool read_expression(Dwarf_Die die, Dwarf_Locdesc_c ops, size_t count, struct location *loc)
{
	uint64_t constant = 0;
	bool pushed = false;

	for (size_t i = 0; i < count; i++) {
		uint64_t *sum = loc->loads ? &loc->addend : &loc->offset;
		Dwarf_Unsigned operand, second, third, branch;
		Dwarf_Small op;

		if (dwarf_get_location_op_value_c(ops, i, &op, &operand, &second, &third, &branch,
						  NULL) != DW_DLV_OK)
			return false;
		if (i == 0) {
			if (!start_location(die, op, operand, loc))
				return false;
		} else if (pushed) {
			if (op != DW_OP_plus && op != DW_OP_minus)
				return false;
			*sum += op == DW_OP_plus ? constant : -constant;
			pushed = false;
		} else if (op == DW_OP_constu || op == DW_OP_consts) {
			constant = operand;
			pushed = true;
		} else if (op >= DW_OP_lit0 && op <= DW_OP_lit31) {
			constant = op - DW_OP_lit0;
			pushed = true;
		} else if (op == DW_OP_plus_uconst) {
			*sum += operand;
		} else if (op == DW_OP_deref_size && i == 1 && loc->reg == LOCATION_ABSOLUTE) {
			// clang keeps a static variable that has only two values in one byte.
			return true;
		} else if (op == DW_OP_deref && !loc->loads) {
			loc->loads = true;
		} else if (op == DW_OP_stack_value) {
			loc->is_value = true;
		} else {
			return false;
		}
	}
	return count && !pushed;
}

void die_locations(Dwarf_Die die, unsigned attribute, GArray *locations)
{
	Dwarf_Half form;
	g_auto(Dwarf_Attribute) attr = attribute_of(die, attribute, &form);
	Dwarf_Loc_Head_c head;
	Dwarf_Unsigned count;

	if (!attr || dwarf_get_loclist_c(attr, &head, &count, NULL) != DW_DLV_OK)
		return;
	for (Dwarf_Unsigned i = 0; i < count; i++) {
		Dwarf_Unsigned raw_start, raw_end, n_ops, expression_offset, entry_offset;
		Dwarf_Addr start, end;
		Dwarf_Small kind, source;
		Dwarf_Bool unavailable = false;
		Dwarf_Locdesc_c ops;
		struct location loc = {};

		if (dwarf_get_locdesc_entry_d(head, i, &kind, &raw_start, &raw_end, &unavailable,
					      &start, &end, &n_ops, &ops, &source,
					      &expression_offset, &entry_offset, NULL) != DW_DLV_OK)
			break;
		if (form != DW_FORM_exprloc) {
			if (unavailable || start >= end)
				continue;
			loc.range = (struct address_range){ start, end };
		}
		if (read_expression(die, ops, n_ops, &loc))
			g_array_append_val(locations, loc);
	}
	dwarf_dealloc_loc_head_c(head);
}
