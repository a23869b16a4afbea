// SPDX-License-Identifier: GPL-2.0-or-later
// C source to a static binary for the guest, with the host's compiler.
#pragma once

#include "util/base.h"

/**
 * Compile @text, which came from @path: messages use that file's name, and its folder is searched
 * for the source's own headers. The same source and toolchain give the same bytes, from a cache.
 */
struct sr_error *compile_program(const char *path, const char *text, GBytes **ret);
/**
 * As compile_program(), with the user's @flags after ours. Their paths are relative to the current
 * folder. The binary is dynamic if a library has no static form. It is never cached.
 */
struct sr_error *compile_with_flags(const char *path, const char *text, char **flags, GBytes **ret);
/** The folders that @flags, which may be NULL, name with -L. */
char **compile_library_folders(char **flags);
/** The paths of all the headers that compile_program() reads for the same arguments. */
struct sr_error *compile_list_headers(const char *path, const char *text, char **flags,
				      GPtrArray **ret);
