// SPDX-License-Identifier: GPL-2.0-or-later
// Where a statement can be put into C source that is laid out in the kernel's style.
#pragma once

#include "util/base.h"

/**
 * The line (from 1) before which a new statement runs just ahead of the code on @line; or 0 if
 * there is none. For the body of an `if` that has no braces, that is the line of the `if`.
 */
unsigned statement_start(const char *source, unsigned line);

/** The last line of the #includes that precede @line and are under no condition; or 0. */
unsigned statement_last_include(const char *source, unsigned line);
