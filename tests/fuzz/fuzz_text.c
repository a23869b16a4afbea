// SPDX-License-Identifier: GPL-2.0-or-later
#include "util/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GBytes) bytes = g_bytes_new(data, size);
	g_autoptr(text_reader) reader = NULL;
	g_autoptr(sr_error) err = text_open_bytes("input", bytes, 0, &reader);
	const char *line;
	size_t len;

	while (!err && !(err = text_next(reader, &line, &len)) && line)
		assert(strlen(line) == len && !strchr(line, '\n'));
	return 0;
}
