// SPDX-License-Identifier: GPL-2.0-or-later
// What each register and stack slot holds at each instruction of a function, as an unknown plus a
// constant. Two places that hold the same unknown hold pointers into the same object, so a type
// that DWARF gives for one of them, anywhere in the function, also holds for the other.
#pragma once

#include "symbols/code.h"

enum root_kind {
	ROOT_ZERO, // the value is its offset alone
	ROOT_FRAME, // the frame pointer
	ROOT_ENTRY, // what register @a held on entry
	ROOT_LOAD, // what op @a loaded
	ROOT_SUM, // root @a plus @c times root @b
	ROOT_RESULT, // what op @a left in place @b
	ROOT_MERGE, // what place @b holds at the start of block @a, which depends on the path
};

struct root {
	enum root_kind kind;
	uint32_t a, b, c;
};

struct value {
	const struct root *root; // equal roots are the same pointer
	uint64_t offset;
};

struct flow;
/** NULL if @code, which must outlive the result, is not understood. */
struct flow *flow_create(const struct code *code);
void flow_destroy(struct flow *flow);

/** What @reg holds just before op @index. */
struct value flow_register(const struct flow *flow, size_t index, int reg);
/** What the stack slot at @address holds just before op @index. The root is NULL if it is none. */
struct value flow_slot(const struct flow *flow, size_t index, struct value address);
/** The address that op @index touches. */
struct value flow_address(struct flow *flow, size_t index);
/** The root that a ROOT_SUM refers to by @number. */
const struct root *flow_root(const struct flow *flow, uint32_t number);
/** Whether op @earlier is in the block of op @later, or in one that every path to it crosses. */
bool flow_dominates(struct flow *flow, size_t earlier, size_t later);
