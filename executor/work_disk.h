// SPDX-License-Identifier: GPL-2.0-or-later
// An ext4 file system as the working folder, for a program that brings SECT_WORK_DISK_PATH.
#pragma once

/** Mount it over the current folder, and enter it. Without loop devices or ext4, do nothing. */
void work_disk_mount(void);
/** Take it away again, if it was mounted. */
void work_disk_unmount(void);
