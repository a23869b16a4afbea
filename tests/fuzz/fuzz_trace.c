// SPDX-License-Identifier: GPL-2.0-or-later
// Whatever decodes must encode, and decode again to the same bytes.
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "trace-format/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static void store_u32(uint8_t *at, unsigned long value)
{
	uint32_t little = GUINT32_TO_LE((uint32_t)value);

	memcpy(at, &little, sizeof(little));
}

// A fuzzer cannot guess checksums, and so would never get past them.
static void repair_checksums(uint8_t *data, size_t len)
{
	for (size_t at = 12; at + 20 <= len;) {
		uint32_t stored;

		memcpy(&stored, data + at + 8, sizeof(stored));
		stored = GUINT32_FROM_LE(stored);
		if (stored > len - at - 20)
			return;
		if (memcmp(data + at, "END ", 4) == 0 && stored == 4)
			store_u32(data + at + 16, adler32_z(1, data, at));
		store_u32(data + at + 16 + stored, crc32_z(0, data + at, 16 + (size_t)stored));
		at += 20 + (size_t)stored;
	}
}

static GBytes *recode(const void *data, size_t len)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(trace) decoded = trace_decode(data, len, &error);

	if (!decoded == !error)
		abort();
	return decoded ? trace_encode(decoded, NULL) ?: (abort(), NULL) : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	g_autofree uint8_t *repaired = g_memdup2(data, len);

	g_bytes_unref(recode(data, len));
	repair_checksums(repaired, len);

	g_autoptr(GBytes) first = recode(repaired, len);

	if (!first)
		return 0;

	g_autoptr(GBytes) second = recode(g_bytes_get_data(first, NULL), g_bytes_get_size(first));

	if (!second || !g_bytes_equal(first, second))
		abort();
	return 0;
}
