// SPDX-License-Identifier: GPL-2.0-or-later
// The modules of a recipe. Each --module is one folder of struct kernel_spec's module_files: the
// source of one or more modules with their Kbuild file, or one .ko file that is built already.
#pragma once

#include "kbuild/spec.h"

/** Where those folders lie in a kernel's source_dir, and so in its debug information. */
#define MODULE_HOME "extra"

/** Replace @spec's modules, and the patches to them, with the folders or .ko files at @paths. */
struct sr_error *module_source_set(struct kernel_spec *spec, char **paths);
/** Fail if a file of @spec, which may be a stranger's, would lie outside its folder. */
struct sr_error *module_source_check(const struct kernel_spec *spec);
/** The names of @spec's folders, in order. */
GPtrArray *module_source_folders(const struct kernel_spec *spec);
/** A copy of @spec without its modules and the patches to them. */
struct kernel_spec *module_source_base(const struct kernel_spec *spec);
/** Make @dir hold the patched files of @folder, writing only those that differ. Needs the lock. */
struct sr_error *module_source_write(const struct kernel_spec *spec, const char *folder,
				     const char *dir);
