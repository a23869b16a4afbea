// SPDX-License-Identifier: GPL-2.0-or-later
// The compiler and the other tools that build a kernel.
#pragma once

#include "util/base.h"

// Without the first two, the compiler drops checks that it thinks redundant, and with them points.
// Merged tails would give two accesses one address and no line. Paths in DWARF stay relative.
#define TOOLCHAIN_KCFLAGS                                                                      \
	"-mllvm -asan-opt-globals=0 -mllvm -asan-opt-same-temp=0 -mllvm -enable-tail-merge=0 " \
	"-fdebug-compilation-dir=."

typedef struct toolchain {
	char *suffix; // of LLVM's programs, such as "-19"; may be empty
	char *compiler; // the first line of clang --version
} toolchain;
void toolchain_clear(struct toolchain *tools);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(toolchain, toolchain_clear)

/** LLVM 19, or else another that is installed. $SECT_LLVM, such as "-20", overrides that. */
struct sr_error *toolchain_find(struct toolchain *ret);
/** The name of one of LLVM's programs, such as "llvm-objcopy". */
char *toolchain_program(const struct toolchain *tools, const char *name);

struct tool {
	const char *program, *package;
	bool llvm; // both names take the toolchain's suffix
};
/** What a kernel build runs, ended by an entry of NULLs. */
extern const struct tool toolchain_tools[];
char *toolchain_package(const struct toolchain *tools, const struct tool *tool);
/** Fail, naming its package, if @tool is missing. */
struct sr_error *toolchain_require(const struct toolchain *tools, const struct tool *tool);
