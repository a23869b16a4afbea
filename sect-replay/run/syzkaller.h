// SPDX-License-Identifier: GPL-2.0-or-later
// The user's own syzkaller, whose syz-prog2c knows every call and all the set-up.
#pragma once

#include "run/program.h"
#include "syz/prog.h"

/** Names a syzkaller checkout that has been built, or the folder that holds syz-prog2c. */
#define SYZKALLER_VARIABLE "SECT_SYZKALLER"

/** The path of syz-prog2c, by SYZKALLER_VARIABLE or else PATH. It is NULL if neither has one. */
struct sr_error *syzkaller_find(char **ret);
/** Whether syzkaller_find() finds one. */
bool syzkaller_is_at_hand(void);

/**
 * @prog as syz-prog2c writes it, compiled. A program that it rejects is an SR_ERR_INPUT. The
 * result is a PROGRAM_C, or a PROGRAM_BINARY if @prog has several processes.
 */
struct sr_error *syzkaller_convert(const struct syz_prog *prog, const char *name,
				   struct program **ret);
