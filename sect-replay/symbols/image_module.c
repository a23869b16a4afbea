// SPDX-License-Identifier: GPL-2.0-or-later
// A module is placed and relocated as the guest does it, and its DWARF is appended to the kernel's
// as a linker would. Everything above the image then sees one program.
#include <sys/mman.h>
#include <unistd.h>

#include "abi/module.h"
#include "symbols/address.h"
#include "symbols/image_private.h"

// Address space for the modules' share of one debug section. Only what they fill takes memory.
#define DEBUG_ROOM (1u << 30)

static GElf_Shdr header_of(const struct image *module, size_t index)
{
	GElf_Shdr header = { 0 };

	gelf_getshdr(elf_getscn(module->elf, index), &header);
	return header;
}

// As layout_sections() in kernel/module/main.c has it. SECT_MODULE_PARTS is for no part.
static enum sect_module_part part_of(const char *name, uint64_t flags, const char *release)
{
	bool init = g_str_has_prefix(name, ".init");

	if (!(flags & SHF_ALLOC) || streq(name, ".modinfo") || streq(name, ".data..percpu") ||
	    g_str_has_prefix(name, "__version"))
		return SECT_MODULE_PARTS;
	if (flags & SHF_EXECINSTR)
		return init ? SECT_MODULE_INIT_TEXT : SECT_MODULE_TEXT;
	if (!(flags & SHF_WRITE))
		return init ? SECT_MODULE_INIT_RODATA : SECT_MODULE_RODATA;
	if (streq(name, ".data..ro_after_init") || streq(name, "__jump_table") ||
	    (streq(name, ".static_call_sites") && strverscmp(release, "6.16") >= 0))
		return SECT_MODULE_RO_AFTER_INIT;
	return init ? SECT_MODULE_INIT_DATA : SECT_MODULE_DATA;
}

static struct sr_error *place(struct image *module, const struct module_place *where)
{
	uint64_t used[SECT_MODULE_PARTS] = { 0 };

	module->is_module = true;
	for (size_t i = 1; i < module->sections->len; i++) {
		struct section *section = image_section_at(module, i);
		GElf_Shdr header = header_of(module, i);
		enum sect_module_part part =
			part_of(section->name, header.sh_flags, where->release);
		uint64_t alignment = header.sh_addralign ?: 1;

		section->address = 0;
		if (part == SECT_MODULE_PARTS)
			continue;
		used[part] = (used[part] + alignment - 1) / alignment * alignment;
		section->address = SECT_MODULE_ADDRESS(where->slot, part) + used[part];
		if (used[part] >= SECT_MODULE_PART_BYTES ||
		    header.sh_size >= SECT_MODULE_PART_BYTES - used[part])
			return sr_error_new(SR_ERR_INPUT, "%s: its %s takes it over %llu MiB",
					    where->path, section->name,
					    SECT_MODULE_PART_BYTES >> 20);
		used[part] += header.sh_size;
	}
	return NULL;
}

struct sr_error *image_module_layout(const struct module_place *where, GString *out)
{
	g_autoptr(image) module = NULL;

	SR_TRY(image_open(where->path, &module));
	SR_TRY(place(module, where));
	array_each(const struct section, section, module->sections)
		if (section->address && section->size &&
		    g_regex_match_simple("^[\\w.]+\\z", section->name, G_REGEX_RAW, 0))
			g_string_append_printf(out, " %s=%#" PRIx64, section->name,
					       section->address);
	return NULL;
}

// The kernel's section is mapped again with room after it, since to copy it would take far longer.
static struct sr_error *make_room(struct image *image, struct section *section)
{
	if (ranges_hold(image->mappings, (uintptr_t)section->data))
		return NULL;

	size_t offset = section->data - (const uint8_t *)elf_rawfile(image->elf, NULL);
	size_t lead = offset % getpagesize(), size = lead + section->size + DEBUG_ROOM;
	uint8_t *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (start == MAP_FAILED)
		return sr_error_errno("cannot map %s", section->name);

	const struct address_range mapping = { (uintptr_t)start, (uintptr_t)start + size };

	g_array_append_val(image->mappings, mapping);
	if (mmap(start, lead + section->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED,
		 image->fd, (off_t)(offset - lead)) == MAP_FAILED)
		return sr_error_errno("cannot map %s", section->name);
	section->data = start + lead;
	return NULL;
}

// Move the module's debug sections to the ends of the kernel's. @starts gets their offsets there.
static struct sr_error *append_debug(struct image *image, struct image *module, uint64_t *starts)
{
	for (size_t i = 0; i < module->sections->len; i++) {
		struct section *from = image_section_at(module, i);
		struct section *to = (struct section *)image_section(image, from->name);

		if (!g_str_has_prefix(from->name, ".debug_") || !from->data || !to)
			continue;
		SR_TRY(make_room(image, to));

		uint8_t *end = (uint8_t *)to->data + to->size;

		if (from->size > DEBUG_ROOM ||
		    !ranges_hold(image->mappings, (uintptr_t)end + from->size))
			return sr_error_new(SR_ERR_INPUT, "its %s is too large", from->name);
		from->data = memcpy(end, from->data, from->size);
		starts[i] = to->size;
		to->size += from->size;
	}
	return NULL;
}

// One pass over the kernel's symbols finds all that the module imports.
static void resolve_imports(const struct image *from, GHashTable *wanted)
{
	for (size_t i = 0; i < from->n_symbols; i++) {
		const Elf64_Sym *sym = &from->elf_symbols[i];

		if (sym->st_shndx == SHN_UNDEF || ELF64_ST_BIND(sym->st_info) == STB_LOCAL)
			continue;

		uint64_t *value = g_hash_table_lookup(wanted, image_symbol_name(from, i));

		if (value)
			*value = image_symbol_address(from, sym);
	}
}

static uint64_t *symbol_values(const struct image *image, const struct image *module,
			       const uint64_t *starts)
{
	g_autoptr(GHashTable) imports = g_hash_table_new(g_str_hash, g_str_equal);
	uint64_t *values = g_new0(uint64_t, module->n_symbols);

	for (size_t i = 1; i < module->n_symbols; i++) {
		const Elf64_Sym *sym = &module->elf_symbols[i];
		const struct section *section = image_section_at(module, sym->st_shndx);

		if (sym->st_shndx == SHN_UNDEF)
			g_hash_table_insert(imports, (char *)image_symbol_name(module, i),
					    &values[i]);
		else
			values[i] = sym->st_value +
				    (section ? section->address + starts[sym->st_shndx] : 0);
	}
	resolve_imports(image, imports);
	ptr_array_each(const struct image, earlier, image->modules)
		resolve_imports(earlier, imports);
	return values;
}

static void relocate(const struct section *target, const Elf64_Rela *rela, uint64_t value)
{
	unsigned type = ELF64_R_TYPE(rela->r_info);
	size_t size = type == R_X86_64_64 || type == R_X86_64_PC64 ? 8 : 4;

	value += rela->r_addend;
	if (type == R_X86_64_PC32 || type == R_X86_64_PLT32 || type == R_X86_64_PC64)
		value -= target->address + rela->r_offset;
	else if (type != R_X86_64_64 && type != R_X86_64_32 && type != R_X86_64_32S)
		return;
	if (target->size >= size && rela->r_offset <= target->size - size)
		memcpy((uint8_t *)target->data + rela->r_offset, &value, size);
}

static void relocate_all(const struct image *module, const uint64_t *values)
{
	for (size_t i = 1; i < module->sections->len; i++) {
		const struct section *table = image_section_at(module, i);
		GElf_Shdr header = header_of(module, i);
		const struct section *target = image_section_at(module, header.sh_info);
		Elf64_Rela rela;

		if (header.sh_type != SHT_RELA || !table->data || !target || !target->data)
			continue;
		for (size_t at = 0; at + sizeof(rela) <= table->size; at += sizeof(rela)) {
			memcpy(&rela, table->data + at, sizeof(rela));
			if (ELF64_R_SYM(rela.r_info) < module->n_symbols)
				relocate(target, &rela, values[ELF64_R_SYM(rela.r_info)]);
		}
	}
}

struct sr_error *image_add_module(struct image *image, const struct module_place *where)
{
	struct image *module;

	SR_TRY(image_open(where->path, &module));
	g_ptr_array_add(image->modules, module);
	SR_TRY(place(module, where));

	g_autofree uint64_t *starts = g_new0(uint64_t, module->sections->len);

	SR_TRY(sr_error_wrap(append_debug(image, module, starts), "%s", where->path));

	g_autofree uint64_t *values = symbol_values(image, module, starts);

	relocate_all(module, values);
	g_hash_table_remove_all(image->by_name);
	return NULL;
}
