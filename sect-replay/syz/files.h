// SPDX-License-Identifier: GPL-2.0-or-later
// Programs and descriptions in files, as people have them.
#pragma once

#include "syz/prog.h"

/** Parse the program in @bytes, through util/text.h. Errors begin with @name. */
struct sr_error *syz_read_program(const char *name, GBytes *bytes, struct syz_prog **ret);
/** The paths of the regular files in @dir whose names end in @suffix, sorted. None is hidden. */
struct sr_error *syz_list_files(const char *dir, const char *suffix, GPtrArray **ret);
