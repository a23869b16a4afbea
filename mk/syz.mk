# SPDX-License-Identifier: GPL-2.0-or-later
# The .syz interpreter, the same runtime as text for C reproducers, and the call descriptions.
SYZ_RUNTIME := abi/syz/code.h $(addprefix executor/syz/,system.h memory.h helpers.h sandbox.h runtime.h)
ASSETS += $(B)/guest/syz $(B)/guest/syz-runtime.c $(wildcard descriptions/*.desc)

$(B)/guest/syz: executor/syz/interpreter.c $(SYZ_RUNTIME)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -I. $(WARNINGS) -Os -ffreestanding -fno-stack-protector -fno-pie \
		-fno-asynchronous-unwind-tables -static -nostdlib -no-pie -s \
		-Wl,-z,noseparate-code,-z,noexecstack,--build-id=none -o $@ $<

$(B)/guest/syz-runtime.c: $(SYZ_RUNTIME)
	@mkdir -p $(@D)
	sed -e '/SPDX-License/d' -e '/^#include "/d' $^ | cat -s >$@
