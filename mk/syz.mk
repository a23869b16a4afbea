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

# The working folder of generated reproducers: see abi/work_disk.h. Its metadata comes first, so
# only that is kept, and the same on every machine.
MKE2FS ?= $(firstword $(wildcard /usr/sbin/mke2fs) mke2fs)
WORK_DISK_ID := 5ec70000-0000-4000-8000-000000000000
ASSETS += $(B)/guest/work.ext4

$(B)/guest/work.ext4: mk/syz.mk
	@mkdir -p $(@D)
	rm -f $@.whole && truncate -s 256M $@.whole
	E2FSPROGS_FAKE_TIME=1 $(MKE2FS) -q -b 4096 -I 256 -N 1024 -m 0 -J size=4 -U $(WORK_DISK_ID) \
		-O none,has_journal,ext_attr,dir_index,filetype,extent,64bit,flex_bg,large_file \
		-O huge_file,uninit_bg,dir_nlink,extra_isize,sparse_super2 \
		-E num_backup_sb=0,packed_meta_blocks=1,root_owner=0:0,hash_seed=$(WORK_DISK_ID) $@.whole
	cmp -n 255M -i 320K:0 $@.whole /dev/zero
	head -c 320K $@.whole >$@ && rm $@.whole
