// SPDX-License-Identifier: GPL-2.0-or-later
// The edges of the windows name two parties. Others may have a part too: a call takes the path to
// its racing access because of a value that a third one wrote.
#pragma once

#include "blame/pair.h"

/**
 * Work back from the confirmed @suspects and the failure, through the writes that their calls read.
 * Append each of those without which, as a run with the two reversed shows, there is no failure.
 */
struct sr_error *chain_extend(struct blame *blame, GArray *suspects);
/** If another thread freed what the faulting access touches, try that pair in the other order. */
struct sr_error *chain_try_free(struct blame *blame, GArray *suspects);
