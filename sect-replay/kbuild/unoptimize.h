// SPDX-License-Identifier: GPL-2.0-or-later
// Building chosen files without optimisation, so that gdb has all their variables.
//
// The kernel does not build with -O0, because its headers rely on constants being folded, and
// clang's -Og loses nearly as many variables as -O2. So a patch turns an empty line after the
// file's includes into a pragma: the file's own functions are left as written, the headers'
// functions are optimised, and no line moves.
#pragma once

#include "kbuild/spec.h"

/** Add that patch to @spec for @file, which is read from @source_dir, the source that @spec gave.
 */
struct sr_error *unoptimize_file(struct kernel_spec *spec, const char *source_dir,
				 const char *file);
