// SPDX-License-Identifier: GPL-2.0-or-later
// How a verdict and its evidence reach the user.
#pragma once

#include "cli/command.h"
#include "search/search.h"
#include "util/json.h"

enum exit_status verdict_status(enum verdict verdict);

/** The kernel's report with files and lines, or the end of what a program said as it aborted. */
void verdict_print_failure(const struct session *session, const struct run *run);
/** The end of the program's output, if it had any. */
void verdict_print_output(const struct run *run);

/** Each call's errno, which calls overlapped, and which conflicts were and could not be tried. */
void verdict_print_coverage(const struct search_result *result);
/** The same, as the keys `calls`, `overlaps`, `conflicts` and `out_of_reach`. */
json_t *verdict_coverage_json(const struct search_result *result);
