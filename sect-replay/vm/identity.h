// SPDX-License-Identifier: GPL-2.0-or-later
// What, beside the kernel and the program, must be the same for a run to repeat exactly.
#pragma once

#include "util/base.h"

/** It lasts as long as the process. */
struct vm_identity {
	const char *executor; // the SHA-256 of the guest's init, in hex
	const char *qemu; // the first line of its --version
	const char *machine; // @machine_type, and the revision of our options
	const char *machine_type;
	unsigned qemu_version; // in hundredths: 702 for 7.2.19
};

struct sr_error *vm_identity(const struct vm_identity **ret);
/**
 * The machine type to ask for, from the output of QEMU's -machine help. It is VM_MACHINE while QEMU
 * supports that, and then the newest of the same family. NULL if there is none.
 */
char *vm_choose_machine_type(const char *help);
