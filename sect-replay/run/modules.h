// SPDX-License-Identifier: GPL-2.0-or-later
// A kernel's modules, for the guest that loads them and for those who name their addresses.
#pragma once

#include "abi/shm.h"
#include "kbuild/kernel.h"
#include "symbols/symtab.h"

struct sr_error *modules_add_symbols(const struct kernel *kernel, struct symtab *st);
/** The text of SECT_MODULE_LIST: a line for each module, with the addresses of its sections. */
struct sr_error *modules_list(const struct kernel *kernel, char **ret);
/** Add the modules to the job in @shm, which is the first of a guest that has not started yet. */
struct sr_error *modules_send(const struct kernel *kernel, struct sect_shm *shm);
