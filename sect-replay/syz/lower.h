// SPDX-License-Identifier: GPL-2.0-or-later
// From a program's text and the descriptions to explicit stores and system calls.
//
// A layout is never guessed. A call with no description is accepted only if its text says
// everything: numbers, results, page ranges, and pointers to bytes or to ANY. Anything else is an
// SR_ERR_INPUT that begins "line N: NAME: ".
#pragma once

#include "syz/prog.h"
#include "syz/table.h"

/** The set-up that the interpreter does, or has no need of. It does NETDEV only in part. */
#define SYZ_LOWERED_FEATURES \
	(SYZ_FEATURE_TUN | SYZ_FEATURE_SYSCTL | SYZ_FEATURE_BINFMT_MISC | SYZ_FEATURE_RESETNET)

/** The bytecode of abi/syz.h, which the interpreter in executor/syz/ runs. */
struct sr_error *syz_lower(const struct syz_table *table, const struct syz_prog *prog,
			   GBytes **ret);
/** Remove the calls that syz_lower() would refuse. Adds each one's name to @names, unless NULL. */
unsigned syz_drop_refused(const struct syz_table *table, struct syz_prog *prog, GPtrArray *names);
/** A C file that needs only `cc -static` and does the same; for ever if the options say repeat. */
struct sr_error *syz_write_c(const struct syz_table *table, const struct syz_prog *prog,
			     char **ret);
