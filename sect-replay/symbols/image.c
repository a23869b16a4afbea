// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/image.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "symbols/address.h"

struct image {
	int fd;
	Elf *elf;
	GArray *sections; // struct section, by ELF index
	const Elf64_Sym *elf_symbols;
	size_t n_symbols;
	const struct section *names;
	struct symbol *symbols; // parallel to @elf_symbols, and filled in on demand
	GArray *by_address; // struct placed_symbol
	GHashTable *by_name;
};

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

const uint8_t *image_bytes(struct image *image, uint64_t address, size_t size)
{
	array_each(struct section, section, image->sections) {
		uint64_t offset = address - section->address;

		if (section->address && section->data && offset < section->size &&
		    size <= section->size - offset)
			return section->data + offset;
	}
	return NULL;
}

static const char *symbol_name(const struct image *image, size_t index)
{
	size_t offset = image->elf_symbols[index].st_name;

	return offset < image->names->size ? (const char *)image->names->data + offset : "";
}

static const struct symbol *symbol_get(struct image *image, size_t index)
{
	const Elf64_Sym *sym = &image->elf_symbols[index];

	image->symbols[index] = (struct symbol){
		.name = symbol_name(image, index),
		.address = sym->st_value,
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
		struct placed_symbol placed = { sym->st_value, i };

		// The per-CPU section lies at 0, where its symbols would name null pointers.
		if (sym->st_size && sym->st_shndx < image->sections->len &&
		    g_array_index(image->sections, struct section, sym->st_shndx).address)
			g_array_append_val(image->by_address, placed);
	}
	g_array_sort(image->by_address, address_compare);
}

const struct symbol *image_symbol_at(struct image *image, uint64_t address)
{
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
		    !strcmp(symbol_name(image, i), name))
			g_ptr_array_add(found, (void *)symbol_get(image, i));
	}
	g_hash_table_insert(image->by_name, g_strdup(name), found);
	return found;
}
