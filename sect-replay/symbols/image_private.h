// SPDX-License-Identifier: GPL-2.0-or-later
// What image.c and image_module.c share.
#pragma once

#include <gelf.h>

#include "symbols/image.h"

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
	bool is_module; // a symbol's value is then an offset into its section
	GPtrArray *modules; // struct image, by slot
	GArray *mappings; // struct address_range: the debug sections that modules have extended
};

static inline struct section *image_section_at(const struct image *image, size_t index)
{
	return index < image->sections->len ? &g_array_index(image->sections, struct section, index)
					    : NULL;
}

uint64_t image_symbol_address(const struct image *image, const Elf64_Sym *sym);
const char *image_symbol_name(const struct image *image, size_t index);
