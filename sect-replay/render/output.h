// SPDX-License-Identifier: GPL-2.0-or-later
// The end of what a program printed. Every abort has the same title, so this is what tells them
// apart. Neither form is escaped yet.
#pragma once

#include "run/run.h"
#include "util/json.h"

/** A heading and the last lines, indented; or "" if it printed nothing. */
char *output_paragraph(const struct run *run);
/** Those lines as one string; or null if it printed nothing, or if @run is NULL. */
json_t *output_json(const struct run *run);
