/* SPDX-License-Identifier: GPL-2.0-or-later */
// The start of an ext4 image whose other bytes are zeros. It becomes the program's working folder.
#ifndef SECT_ABI_WORK_DISK_H
#define SECT_ABI_WORK_DISK_H

#define SECT_WORK_DISK_PATH "/sect/work.ext4"
#define SECT_WORK_DISK_BYTES (256 << 20) // as in mk/syz.mk; syzkaller's swap file takes half

#endif
