// SPDX-License-Identifier: GPL-2.0-or-later
// A .syz program as something to run: the binary is our interpreter, and the one file its bytecode.
#pragma once

#include "run/program.h"
#include "syz/lower.h"

/**
 * Lower @prog. The program's source is the printed @prog. Errors are those of syz_lower(). With
 * syzkaller at hand, what the interpreter might not run exactly is made by syzkaller_convert().
 */
struct sr_error *program_from_syz(const struct syz_table *table, const struct syz_prog *prog,
				  const char *name, struct program **ret);
/** The same as a C file; NULL if it takes several, as processes from syz-prog2c do. */
struct sr_error *program_write_c(const struct syz_table *table, const struct syz_prog *prog,
				 char **ret);

/**
 * @bytes, from @path, are a .syz program, or a fuzzer's log, of which the likeliest program is
 * taken.
 * @descriptions is as for syz_table_load(). Notes tell the user what will not be as the file asks.
 */
struct sr_error *program_load_syz(const char *path, GBytes *bytes, char *const *descriptions,
				  struct program **ret);
