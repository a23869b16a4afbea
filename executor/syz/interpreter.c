// SPDX-License-Identifier: GPL-2.0-or-later
// Runs the bytecode of a .syz program in the guest.
#include "executor/syz/runtime.h"

static const struct code_op *ops;
static const char *bytes;

static void prepare(unsigned index, __u64 *args)
{
	const struct code_op *op = ops + calls[index].first_op;

	for (unsigned i = 0; i < calls[index].n_ops; i++, op++) {
		__u64 operand = result_or(op->slot, op->value, op->divisor, op->addend);

		if (op->kind == CODE_COPY)
			copy(op->where, bytes + op->value, op->size);
		else if (op->kind == CODE_STORE)
			store(op->where, op->size, op->format, operand);
		else if (op->kind == CODE_ARG)
			args[op->where] = operand;
	}
}

static void collect(unsigned index)
{
	const struct code_op *op = ops + calls[index].first_op;

	for (unsigned i = 0; i < calls[index].n_ops; i++, op++)
		if (op->kind == CODE_LOAD)
			set_result(op->slot, load(op->where, op->size));
}

__attribute__((used)) static void interpret(void)
{
	long fd = must(sys(open, CODE_PATH, O_RDONLY), "opening " CODE_PATH);

	header = (void *)must(sys(mmap, 0, CODE_MAX_BYTES, PROT_READ, MAP_PRIVATE, fd, 0),
			      "mapping " CODE_PATH);
	sys(close, fd);
	must(header->magic == CODE_MAGIC ? 0 : -ENOEXEC, "reading " CODE_PATH);
	calls = (const void *)(header + 1);
	ops = (const void *)(calls + header->n_calls);
	bytes = (const void *)(ops + header->n_ops);
	set_up_machine(header->flags);
	run_program();
}

__asm__(".globl _start\n_start: call interpret");
