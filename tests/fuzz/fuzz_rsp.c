// SPDX-License-Identifier: GPL-2.0-or-later
#include "gdb/rsp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_fields(const char *text)
{
	struct rsp_resume resume;
	uint64_t numbers[3];

	g_free(rsp_parse_text(text));
	rsp_parse_numbers(text, numbers, G_N_ELEMENTS(numbers));
	rsp_parse_resume(text, &resume);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(GString) payload = g_string_new(NULL);
	g_autofree char *text = g_strndup((const char *)data, size);
	size_t consumed = 1;

	parse_fields(text ?: "");
	for (size_t at = 0; consumed; at += consumed) {
		enum rsp_kind kind = rsp_decode((const char *)data + at, size - at, size % 2,
						payload, &consumed);

		assert(consumed <= size - at && (consumed || kind == RSP_INCOMPLETE));
		assert(kind != RSP_PACKET || payload->len <= RSP_MAX_PAYLOAD);
	}
	return 0;
}
