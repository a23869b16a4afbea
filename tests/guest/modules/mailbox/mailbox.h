/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef MAILBOX_H
#define MAILBOX_H

#define MAILBOX_POST 0x6d00
#define MAILBOX_WEIGH 0x6d01
#define MAILBOX_BURN 0x6d02

#endif
