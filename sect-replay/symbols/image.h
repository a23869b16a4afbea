// SPDX-License-Identifier: GPL-2.0-or-later
// The ELF side of a vmlinux: sections, bytes and symbols. The file is mapped, never read whole.
#pragma once

#include "symbols/symtab.h"

struct section {
	const char *name;
	uint64_t address, size;
	const uint8_t *data; // NULL if the file holds none
};

struct image;
struct sr_error *image_open(const char *path, struct image **ret);
void image_close(struct image *image);

const struct section *image_section(struct image *image, const char *name);
/** The @size bytes that are loaded at @address, or NULL. */
const uint8_t *image_bytes(struct image *image, uint64_t address, size_t size);
const struct symbol *image_symbol_at(struct image *image, uint64_t address);
/** The const struct symbol called @name. The image owns the array. */
const GPtrArray *image_lookup(struct image *image, const char *name);
