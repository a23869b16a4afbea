/* SPDX-License-Identifier: GPL-2.0-or-later */
// Where the guest keeps its modules. Each has the same addresses every time that it is loaded, so
// that keys and symbols hold across runs, and across a program that unloads it and loads it again.
#ifndef SECT_ABI_MODULE_H
#define SECT_ABI_MODULE_H

#define SECT_MAX_MODULES 16
#define SECT_MODULE_AREA 0xffffffffc0000000ULL
#define SECT_MODULE_PART_BYTES (8ULL << 20)

// The kernel allocates each of these by itself. They are in the order of its enum mod_mem_type.
enum sect_module_part {
	SECT_MODULE_TEXT,
	SECT_MODULE_DATA,
	SECT_MODULE_RODATA,
	SECT_MODULE_RO_AFTER_INIT,
	SECT_MODULE_INIT_TEXT,
	SECT_MODULE_INIT_DATA,
	SECT_MODULE_INIT_RODATA,
	SECT_MODULE_PARTS,
};

// @slot is the module's position in SECT_MODULE_NAMES.
#define SECT_MODULE_ADDRESS(slot, part) \
	(SECT_MODULE_AREA + ((slot) * SECT_MODULE_PARTS + (part)) * SECT_MODULE_PART_BYTES)

// The executor writes the modules' names here, each followed by a comma.
#define SECT_MODULE_NAMES "/sys/module/sect/parameters/modules"

// The host sends NAME.ko for each module, and a list with a line for each, in the order to load
// them: NAME, and then " SECTION=0xADDRESS" for each section whose address the host relies on.
#define SECT_MODULE_FOLDER "/sect/modules"
#define SECT_MODULE_LIST SECT_MODULE_FOLDER "/list"

#endif
