// SPDX-License-Identifier: GPL-2.0-or-later
#include "report/report.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void locate(void *context, const struct report_frame *frame, GArray *sources)
{
	const struct report_source source = { frame->function, "a.c", frame->offset };

	for (unsigned i = 0; i < frame->size % 3; i++)
		g_array_append_val(sources, source);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(report) found = NULL;

	report_parse((const char *)data, size, &found);
	if (!found)
		return 0;
	assert(strlen(found->title) <= 120 && g_str_is_ascii(found->title));
	assert(report_matches(found, found));
	array_each(const struct report_stack, stack, found->stacks)
		assert(stack->frames->len);
	g_free(report_symbolize(found, locate, NULL));
	return 0;
}
