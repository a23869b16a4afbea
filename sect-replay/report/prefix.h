// SPDX-License-Identifier: GPL-2.0-or-later
// The marks that show a line to be the kernel's. A log without them may still have a margin
// (util/margin.h).
#pragma once

#include "util/base.h"

enum line_source {
	LINE_BARE, // no prefix: a pasted report, or a program's output
	LINE_KERNEL, // the kernel, with no caller id
	LINE_TASK,
	LINE_CPU, // an interrupt
	LINE_DAEMON, // a syslog line that is not the kernel's
};

struct line_origin {
	enum line_source source;
	unsigned id; // of the task or CPU
};

/** The text of @line after its marks and all that precedes them. */
const char *prefix_strip(const char *line, struct line_origin *origin);
/** If syslog wrote the prefix of @line, which ends at @text: its time and host. Else NULL. */
char *prefix_syslog_margin(const char *line, const char *text);
