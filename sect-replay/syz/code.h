// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of bytecode that syz_lower() made.
#pragma once

#include "abi/syz/code.h"
#include "util/base.h"

struct syz_code {
	const struct code_header *header;
	const struct code_call *calls; // those of the program come first, in its order
	const struct code_op *ops;
	const uint8_t *bytes;
};

static inline struct syz_code syz_code_view(GBytes *lowered)
{
	struct syz_code code = { .header = g_bytes_get_data(lowered, NULL) };

	code.calls = (const void *)(code.header + 1);
	code.ops = (const void *)(code.calls + code.header->n_calls);
	code.bytes = (const void *)(code.ops + code.header->n_ops);
	return code;
}

/** Visit each operation of @call as @op. */
#define syz_code_each_op(op, code, call)                                \
	for (const struct code_op *op = (code)->ops + (call)->first_op; \
	     op < (code)->ops + (call)->first_op + (call)->n_ops; op++)
