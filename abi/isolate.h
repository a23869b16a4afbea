/* SPDX-License-Identifier: GPL-2.0-or-later */
// Between `isolate` on the host and its launcher in the guest.
//
// The launcher performs the whole experiment within one run, and aborts if the receiver can tell
// that the sender ran. Its trace is therefore an ordinary one, which any command can replay.
//
// Its arguments are the number of the sender's arguments, those, and then the receiver's. The
// number may be followed by a colon and the containers' CLONE_NEW* flags, in hex. Its first
// child process is the init of the sender's container, and each later one that of a receiver's.
// Whatever descends from an init is the program. The containers outlive the launcher.
#ifndef SECT_ABI_ISOLATE_H
#define SECT_ABI_ISOLATE_H

// Each of these folders is /sect within its container.
#define SECT_ISOLATE_SENDER "/sect/sender"
#define SECT_ISOLATE_RECEIVER "/sect/receiver"

// The receiver runs so often before the sender starts, and as often after.
#define SECT_ISOLATE_ROUNDS 3
// Longer than a second, so that a clock differs between any two rounds.
#define SECT_ISOLATE_GAP_MS 1100
#define SECT_ISOLATE_RECEIVER_MS 2000
#define SECT_ISOLATE_SENDER_MS 5000

// The launcher prints lines of tab-separated fields, which hold only printable ASCII.
//
//   differs   CALL  FD  NAME  ALONE  BESIDE   CALL is a system call's number; each may be -1.
//                                             A text is the first line that differs, if any.
//   trouble   TEXT                            Why no difference would prove nothing.
//   output    TEXT                            One of the last lines of a sender that failed.
//   compared  COUNT  MASKED                   Results, and those that vary in part or whole.
#define SECT_ISOLATE_DIFFERS "differs"
#define SECT_ISOLATE_TROUBLE "trouble"
#define SECT_ISOLATE_OUTPUT "output"
#define SECT_ISOLATE_COMPARED "compared"

#endif
