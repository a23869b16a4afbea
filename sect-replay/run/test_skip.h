// SPDX-License-Identifier: GPL-2.0-or-later
// A test that skipped itself has neither passed nor failed.
#pragma once

#include "run/run.h"

/**
 * Why @run tested nothing, by the conventions of kselftest, LTP, automake and the shell; or NULL.
 */
char *test_skip_reason(const struct run *run);
