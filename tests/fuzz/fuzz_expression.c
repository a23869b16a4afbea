// SPDX-License-Identifier: GPL-2.0-or-later
// A line of kernel source, after one byte that is the column.
#include "symbols/expression.h"
#include "util/wrap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	g_autofree char *line = g_strndup((const char *)data + 1, size - 1);
	g_auto(GStrv) lines = text_wrap(line, 20, 2);

	for (char **wrapped = lines; *wrapped; wrapped++)
		assert(strlen(*wrapped) <= 20);
	g_free(expression_member_at(line, data[0]));
	for (enum expression_use use = USE_LOAD; use <= USE_LOCK; use++) {
		g_auto(GStrv) names = expression_at(line, data[0], use);

		assert(!names || g_strv_length(names) >= 2);
	}
	return 0;
}
