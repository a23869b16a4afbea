// SPDX-License-Identifier: GPL-2.0-or-later
// The ELF side of a vmlinux and its modules: sections, bytes and symbols. Files are mapped, never
// read whole.
#pragma once

#include "symbols/symtab.h"

struct section {
	const char *name;
	uint64_t address, size;
	const uint8_t *data; // NULL if the file holds none
};

typedef struct image image;
struct sr_error *image_open(const char *path, struct image **ret);
void image_close(struct image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(image, image_close)

/** See symtab_add_module(). */
struct sr_error *image_add_module(struct image *image, const struct module_place *where);
/** Append " SECTION=0xADDRESS" to @out for each section of the module that the guest loads. */
struct sr_error *image_module_layout(const struct module_place *where, GString *out);

const struct section *image_section(struct image *image, const char *name);
/** The @size bytes that are loaded at @address, or NULL. */
const uint8_t *image_bytes(struct image *image, uint64_t address, size_t size);
/** The table @name, such as "__ex_table", for the code at @address. Its data may be NULL. */
struct section image_table(struct image *image, const char *name, uint64_t address);
const struct symbol *image_symbol_at(struct image *image, uint64_t address);
/** The const struct symbol called @name. The image owns the array. */
const GPtrArray *image_lookup(struct image *image, const char *name);
