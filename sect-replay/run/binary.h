// SPDX-License-Identifier: GPL-2.0-or-later
// Whether the guest can execute a file, and with which interpreter.
#pragma once

#include "util/base.h"

bool binary_is_elf(GBytes *bytes);
bool binary_is_script(GBytes *bytes);
/** The memory that the segments of an ELF file take, with its bss; 0 for any other file. */
uint64_t binary_loaded_size(GBytes *bytes);

/**
 * Check that @bytes is a script, or a whole x86-64 executable. *@interpreter becomes the path of
 * the script's interpreter or of the dynamic loader, or NULL for a static binary.
 */
struct sr_error *binary_check(GBytes *bytes, char **interpreter);
