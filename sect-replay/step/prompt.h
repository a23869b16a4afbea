// SPDX-License-Identifier: GPL-2.0-or-later
// The `step` prompt: readline on a terminal, and else a script on stdin.
#pragma once

#include "step/stepper.h"

/**
 * Perform commands until `quit` or the end of the input. A command's error is printed, and the
 * next command follows. A script in which one failed ends with an error.
 */
struct sr_error *prompt_run(struct stepper *stepper);
