// SPDX-License-Identifier: GPL-2.0-or-later
// Putting the hook into a kernel's source: our own files, and the table kernel/insertions.
#pragma once

#include "kbuild/source.h"

/** One hash over all that sect-replay adds to a kernel: the hook, its configs and its flags. */
const char *hook_digest(void);
/** An insertion that finds no place is SR_ERR_INCONCLUSIVE, as is a kernel that does not build. */
struct sr_error *hook_install(struct source *source);
