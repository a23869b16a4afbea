// SPDX-License-Identifier: GPL-2.0-or-later
// The sender's side. Its container exists from the start, so that the receiver's rounds differ
// only in what the sender's own calls did.
#pragma once

/** Returns once the sender is loaded, and held before its first instruction. */
void sender_load(char **args, int n_args);
/** Let it run until it blocks, or is about to exit: it then keeps all that it has open. */
void sender_run(void);
