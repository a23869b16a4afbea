# SPDX-License-Identifier: GPL-2.0-or-later
# The .syz interpreter, the same runtime as text for C reproducers, and the call descriptions.
SYZ_RUNTIME := abi/syz/code.h $(addprefix executor/syz/,system.h memory.h helpers.h network.h sandbox.h runtime.h)
ASSETS += $(B)/guest/syz-runtime.c $(wildcard descriptions/*.desc)

# The interpreter has no C library: see executor/syz/system.h.
$(B)/executor/syz/%.o: GUEST_FLAGS += -ffreestanding -fno-stack-protector -fno-pie \
	-fno-asynchronous-unwind-tables -Os
$(B)/guest/syz: GUEST_LINK += -nostdlib -no-pie -Wl,-z,noseparate-code

$(B)/guest/syz-runtime.c: $(SYZ_RUNTIME)
	@mkdir -p $(@D)
	sed -e '/SPDX-License/d' -e '/^#include "/d' $^ | cat -s >$@
