// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/module.h"
#include "symbols/address.h"
#include "symbols/image_private.h"

struct placed_symbol {
	uint64_t address;
	size_t index;
};

static struct section read_section(Elf *elf, size_t index, size_t names)
{
	Elf_Scn *scn = elf_getscn(elf, index);
	GElf_Shdr header;

	if (!index || !scn || !gelf_getshdr(scn, &header))
		return (struct section){ .name = "" };

	bool inflated = header.sh_flags & SHF_COMPRESSED && elf_compress(scn, 0, 0) > 0;
	Elf_Data *data = inflated ? elf_getdata(scn, NULL) : elf_rawdata(scn, NULL);

	return (struct section){
		.name = elf_strptr(elf, names, header.sh_name) ?: "",
		.address = header.sh_flags & SHF_ALLOC ? header.sh_addr : 0,
		.size = data ? data->d_size : 0,
		.data = data ? data->d_buf : NULL,
	};
}

static struct sr_error *read_headers(struct image *image)
{
	GElf_Ehdr header;
	size_t count, names;

	elf_version(EV_CURRENT);
	image->elf = elf_begin(image->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (!image->elf || !gelf_getehdr(image->elf, &header) || header.e_machine != EM_X86_64 ||
	    gelf_getclass(image->elf) != ELFCLASS64 || elf_getshdrnum(image->elf, &count) ||
	    elf_getshdrstrndx(image->elf, &names))
		return sr_error_new(SR_ERR_INPUT, "not an x86-64 ELF file");
	for (size_t i = 0; i < count; i++) {
		struct section section = read_section(image->elf, i, names);

		g_array_append_val(image->sections, section);
	}

	const struct section *table = image_section(image, ".symtab");

	image->names = image_section(image, ".strtab");
	if (!table || !image->names || image->names->data[image->names->size - 1] ||
	    (uintptr_t)table->data % _Alignof(Elf64_Sym))
		return sr_error_new(SR_ERR_INPUT, "no symbol table: it is stripped or cut short");
	image->elf_symbols = (const void *)table->data;
	image->n_symbols = table->size / sizeof(Elf64_Sym);
	image->symbols = g_new0(struct symbol, image->n_symbols);
	return NULL;
}

struct sr_error *image_open(const char *path, struct image **ret)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return sr_error_errno("opening %s", path);

	struct image *image = g_new0(struct image, 1);

	image->fd = fd;
	image->sections = g_array_new(false, false, sizeof(struct section));
	image->modules = g_ptr_array_new_with_free_func((GDestroyNotify)image_close);
	image->mappings = g_array_new(false, false, sizeof(struct address_range));
	image->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_ptr_array_unref);

	struct sr_error *err = read_headers(image);

	if (err) {
		image_close(image);
		return sr_error_wrap(err, "%s", path);
	}
	*ret = image;
	return NULL;
}

void image_close(struct image *image)
{
	if (!image)
		return;
	g_hash_table_unref(image->by_name);
	g_ptr_array_unref(image->modules);
	array_each(struct address_range, mapping, image->mappings)
		munmap(GSIZE_TO_POINTER(mapping->start), mapping->end - mapping->start);
	g_array_unref(image->mappings);
	g_clear_pointer(&image->by_address, g_array_unref);
	g_array_unref(image->sections);
	g_free(image->symbols);
	elf_end(image->elf);
	close(image->fd);
	g_free(image);
}

const struct section *image_section(struct image *image, const char *name)
{
	array_each(struct section, section, image->sections) {
		if (section->data && section->size && streq(section->name, name))
			return section;
	}
	return NULL;
}

// The module whose slot holds @address, or else the kernel.
static struct image *owner(struct image *image, uint64_t address)
{
	uint64_t slot = (address - SECT_MODULE_AREA) / (SECT_MODULE_PARTS * SECT_MODULE_PART_BYTES);

	return slot < image->modules->len ? image->modules->pdata[slot] : image;
}

const uint8_t *image_bytes(struct image *image, uint64_t address, size_t size)
{
	image = owner(image, address);
	array_each(struct section, section, image->sections) {
		uint64_t offset = address - section->address;

		if (section->address && section->data && offset < section->size &&
		    size <= section->size - offset)
			return section->data + offset;
	}
	return NULL;
}

const char *image_symbol_name(const struct image *image, size_t index)
{
	size_t offset = image->elf_symbols[index].st_name;

	return offset < image->names->size ? (const char *)image->names->data + offset : "";
}

uint64_t image_symbol_address(const struct image *image, const Elf64_Sym *sym)
{
	const struct section *section = image_section_at(image, sym->st_shndx);

	return sym->st_value + (image->is_module && section ? section->address : 0);
}

static const struct symbol *symbol_get(struct image *image, size_t index)
{
	const Elf64_Sym *sym = &image->elf_symbols[index];

	image->symbols[index] = (struct symbol){
		.name = image_symbol_name(image, index),
		.address = image_symbol_address(image, sym),
		.size = sym->st_size,
		.is_function = ELF64_ST_TYPE(sym->st_info) == STT_FUNC,
	};
	return &image->symbols[index];
}

static void sort_symbols(struct image *image)
{
	image->by_address = g_array_new(false, false, sizeof(struct placed_symbol));
	for (size_t i = 0; i < image->n_symbols; i++) {
		const Elf64_Sym *sym = &image->elf_symbols[i];
		struct placed_symbol placed = { image_symbol_address(image, sym), i };

		// The per-CPU section lies at 0, where its symbols would name null pointers.
		if (sym->st_size && sym->st_shndx < image->sections->len &&
		    g_array_index(image->sections, struct section, sym->st_shndx).address)
			g_array_append_val(image->by_address, placed);
	}
	g_array_sort(image->by_address, address_compare);
}

const struct symbol *image_symbol_at(struct image *image, uint64_t address)
{
	image = owner(image, address);
	if (!image->by_address)
		sort_symbols(image);

	const struct placed_symbol *placed = address_floor(image->by_address, address);
	const struct symbol *symbol = placed ? symbol_get(image, placed->index) : NULL;

	return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

const GPtrArray *image_lookup(struct image *image, const char *name)
{
	GPtrArray *found = g_hash_table_lookup(image->by_name, name);

	if (found)
		return found;
	found = g_ptr_array_new();
	for (size_t i = 0; *name && i < image->n_symbols; i++) {
		const Elf64_Sym *sym = &image->elf_symbols[i];

		if (sym->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(sym->st_info) != STT_FILE &&
		    !strcmp(image_symbol_name(image, i), name))
			g_ptr_array_add(found, (void *)symbol_get(image, i));
	}
	ptr_array_each(struct image, module, image->modules)
		g_ptr_array_extend(found, (GPtrArray *)image_lookup(module, name), NULL, NULL);
	g_hash_table_insert(image->by_name, g_strdup(name), found);
	return found;
}

static uint64_t bound(struct image *image, const char *prefix, const char *table)
{
	g_autofree char *name = g_strconcat(prefix, table, NULL);
	const GPtrArray *found = image_lookup(image, name);

	return found->len ? ((const struct symbol *)found->pdata[0])->address : 0;
}

struct section image_table(struct image *image, const char *name, uint64_t address)
{
	image = owner(image, address);
	if (image->is_module) {
		const struct section *section = image_section(image, name);

		return section ? *section : (struct section){ name };
	}

	uint64_t start = bound(image, "__start_", name);
	uint64_t size = bound(image, "__stop_", name) - start;

	return (struct section){ name, start, size, image_bytes(image, start, size) };
}
