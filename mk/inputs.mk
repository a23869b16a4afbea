# SPDX-License-Identifier: GPL-2.0-or-later
# libarchive reads root file systems and compressed files, and GMime reads mail.
PACKAGES += libarchive gmime-3.0

# The names of the system calls, for sect-replay/util/syscall.c.
$(B)/generated/syscall_names.h:
	@mkdir -p $(@D)
	echo '#include <asm/unistd_64.h>' | $(CC) -dM -E - | \
		sed -n 's/^#define __NR_\(.*\) \([0-9]*\)$$/[\2] = "\1",/p' | sort -V >$@
	test -s $@

SYSCALL_OBJECTS := $(foreach kind,host asan libfuzzer,$(B)/$(kind)/sect-replay/util/syscall.o)
$(SYSCALL_OBJECTS): $(B)/generated/syscall_names.h
$(SYSCALL_OBJECTS) $(B)/tidy/sect-replay/util/syscall.ok: HOST_FLAGS += -I$(B)/generated
