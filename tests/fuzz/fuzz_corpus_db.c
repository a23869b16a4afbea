// SPDX-License-Identifier: GPL-2.0-or-later
// syzkaller's corpus.db.
#include "fuzz/seeds.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_all_of_it(void *hash, const char *name, GBytes *text)
{
	*(unsigned *)hash += g_bytes_hash(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
	unsigned hash = 0;
	g_autoptr(sr_error) err = seeds_read_database("input", bytes, read_all_of_it, &hash);

	return 0;
}
