// SPDX-License-Identifier: GPL-2.0-or-later
// What printk, dmesg, syslog and the journal put in front of a kernel line.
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

/** The text of @line after its prefixes. */
const char *prefix_strip(const char *line, struct line_origin *origin);
