// SPDX-License-Identifier: GPL-2.0-or-later
// From a report's lines to its title. Private to report/.
#pragma once

#include "report/rules.h"

/**
 * Set the kind, title, alternates, function and corruption of @report. The first of @lines, which
 * end with NULL, holds the marker of @family.
 */
void title_assign(struct report *report, const struct report_family *family, char **lines);
