// SPDX-License-Identifier: GPL-2.0-or-later
#include "run/binary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	g_autofree char *interpreter = NULL;
	g_autoptr(sr_error) err = binary_check(bytes, &interpreter);

	assert(!err || !interpreter);
	assert(err || interpreter || binary_is_elf(bytes));
	return 0;
}
