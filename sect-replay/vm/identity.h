// SPDX-License-Identifier: GPL-2.0-or-later
// What, beside the kernel and the program, must be the same for a run to repeat exactly.
#pragma once

#include "util/base.h"

/** It lasts as long as the process. */
struct vm_identity {
	const char *executor; // the SHA-256 of the guest's init, in hex
	const char *qemu; // the first line of its --version
	const char *machine;
};

struct sr_error *vm_identity(const struct vm_identity **ret);
